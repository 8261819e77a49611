#include "solvers/direct/sparse/inertia.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace mxp::multifrontal {
namespace {

constexpr int most_steps = 16;
/// A random vector has a far larger part than this along any one eigenvector, but for a chance of about 1e-10 sqrt(n).
constexpr Real vanished = 1e-10;
/// An error that has shrunk less than this in the last step has stopped shrinking.
constexpr Real standstill = 1e-3;
constexpr int most_null_vectors = 64;

using HostVector = std::vector<Scalar>;

Scalar dot(const HostVector& x, const HostVector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), Scalar{0}, std::plus(),
                            [](Scalar a, Scalar b) { return conjugate(a) * b; });
}

Real length_of(const HostVector& v) { return std::sqrt(real_part(dot(v, v))); }

/// Follows errors of the equilibrated system through the steps of classical refinement, e = e - M^-1 A e.
class ErrorTrials {
 public:
  explicit ErrorTrials(Factorization& factorization)
      : matrix_(factorization.matrix()),
        factors_(*factorization.factors()),
        space_(matrix_.space()),
        error_(space_.make_vector("trial error")),
        work_(space_.make_vector("trial error")) {}

  /// The number of independent errors that stay as they are, if all others vanish.
  std::optional<int> count_null_vectors(int most) {
    for (;;) {
      HostVector error = random_error();
      const Real start = length_of(error);
      Real before = start, length = start;
      for (int step = 0; step < most_steps && length > vanished * start; ++step) {
        refine(error);
        remove_null_vectors(error);
        before = std::exchange(length, length_of(error));
      }
      if (length <= vanished * start) return static_cast<int>(null_vectors_.size());
      if (std::ssize(null_vectors_) == most || !(std::abs(length / before - 1) < standstill)) return std::nullopt;
      for (Scalar& entry : error) entry /= length;
      null_vectors_.push_back(std::move(error));
    }
  }

 private:
  HostVector random_error() {
    HostVector error(space_.size);
    for (Scalar& entry : error) entry = std::uniform_real_distribution<Real>(-1, 1)(generator_);
    return error;
  }

  void refine(HostVector& error) {
    VectorKernels& kernels = space_.kernels();
    Scalar *const e = error_.data(), *const work = work_.data();
    space_.backend.runtime.upload(e, error.data(), error_.bytes());
    kernels.combine(space_.size, nullptr, 1, matrix_.scales(false), e, e);
    space_.backend.fronts->multiply(matrix_.entries(), {e, work});
    factors_.solve(work, work, false);
    kernels.combine(space_.size, e, -1, nullptr, work, e);
    kernels.map(space_.size, 1, Function::reciprocal, matrix_.scales(false), work);
    kernels.combine(space_.size, nullptr, 1, work, e, e);
    error = error_.to_host();
  }

  void remove_null_vectors(HostVector& error) const {
    for (const HostVector& v : null_vectors_) {
      const Scalar part = dot(v, error);
      for (std::size_t i = 0; i < v.size(); ++i) error[i] -= part * v[i];
    }
  }

  ScaledMatrix& matrix_;
  Factors& factors_;
  VectorSpace space_;
  Buffer<Scalar> error_, work_;
  std::minstd_rand generator_;
  std::vector<HostVector> null_vectors_;
};

}  // namespace

std::optional<Inertia> find_inertia(Factorization& factorization) {
  if (!factorization.matrix().is_hermitian())
    throw Error(Error::Kind::invalid, "Only a Hermitian matrix has an inertia");
  if (factorization.method() == FrontMethod::lu) factorization.restore_symmetry();
  while (factorization.factors()) {
    const PivotReport pivots = factorization.pivots();
    const int most = factorization.is_in_fp64() ? std::min(pivots.replaced, most_null_vectors) : 0;
    const std::optional<int> zero = ErrorTrials(factorization).count_null_vectors(most);
    if (zero == 0 || zero == pivots.replaced) {  // a replaced pivot is positive
      return Inertia{pivots.negative, *zero, factorization.matrix().space().size - pivots.negative - *zero};
    }
    if (!factorization.escalate(true)) break;
  }
  return std::nullopt;
}

}  // namespace mxp::multifrontal
