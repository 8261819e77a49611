#include "solvers/multigrid/setup/inverse_diagonal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "api/multigrid.hpp"
#include "solvers/multigrid/cycle/cycle.hpp"

namespace mxp::multigrid {
namespace {

using Vector = std::vector<Scalar>;

/// A coarse diagonal entry is the energy of a vector. Below this times its squared norm, that vector is in the null
/// space, or zero.
constexpr double negligible_energy = 1e-11;
/// C D^-1 C^H is smaller than C A^-1 C^H. This factor also keeps the eigenvalues of the scaled matrix near the real
/// axis.
constexpr double schur_factor = 3;
/// The penalty of a longer constraint would couple many aggregates, and spoil the coarse level's smoother.
constexpr int longest_penalized_row = 12;
/// Long constraints are measured in at most this many groups, at the cost of one cycle each.
constexpr Size most_groups = 16;

/// Products of the level's matrix with host vectors. Few matrices need them, and only once a set-up.
class HostProducts {
 public:
  explicit HostProducts(const Level& level) : space_(level.space), row_lengths_(space_.size) {
    level.a->read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
      space_.communicator.check_collectively([&] {
        matrix_.emplace(plan, Format::fp64, Format::fp64);
        for (const CsrPattern& block : {csr.local.pattern, csr.remote.pattern}) {
          if (block.entries == 0) continue;
          const auto offsets = download(space_.backend.runtime, block.row_offsets, space_.size + 1);
          for (Size i = 0; i < space_.size; ++i) row_lengths_[i] += offsets[i + 1] - offsets[i];
        }
      });
      matrix_->refresh(csr);
    });
  }

  int length_of_row(Size row) const { return row_lengths_[row]; }
  /// A diag(weights) A x, or the same of the magnitudes of all three.
  Vector multiply_twice(const Vector& weights, const Vector& x, bool takes_magnitudes) {
    Vector y = multiply(x, takes_magnitudes);
    std::transform(y.begin(), y.end(), weights.begin(), y.begin(), std::multiplies());
    return multiply(y, takes_magnitudes);
  }
  /// A M A x.
  Vector multiply_twice(Cycle& m, const Vector& x) {
    return multiply(on_backend(multiply(x, false), [&](const Scalar* in, Scalar* out) { m.apply(in, 1, out); }), false);
  }

 private:
  Vector multiply(const Vector& x, bool takes_magnitudes) {
    return on_backend(x, [&](const Scalar* in, Scalar* out) {
      takes_magnitudes ? matrix_->multiply_magnitudes(in, nullptr, out) : matrix_->multiply({.x = in, .y = out});
    });
  }
  Vector on_backend(const Vector& x, const std::function<void(const Scalar*, Scalar*)>& apply) const {
    Buffer<Scalar> in, out;
    space_.communicator.check_collectively([&] {
      in = Buffer<Scalar>(space_.backend.runtime, x, "Schur complement's probe");
      out = space_.make_vector("Schur complement's probe");
    });
    apply(in.data(), out.data());
    return out.to_host();
  }

  VectorSpace space_;
  std::vector<int> row_lengths_;
  std::optional<DistributedMatrix> matrix_;
};

}  // namespace

std::optional<InverseDiagonal> InverseDiagonal::of(const Level& level, const Request& request) {
  const VectorSpace& space = level.space;
  InverseDiagonal result;
  space.communicator.check_collectively([&] { result.smoother_ = space.make_vector("inverse diagonal"); });
  level.a->read([&](const DistributedCsr& csr, const DistributedPlan&) {
    space.backend.multigrid->invert_diagonal(csr, request.sums_rows, request.is_finest ? 0 : negligible_energy,
                                             request.units, result.smoother_.data());
  });
  if (std::isfinite(space.norms(result.smoother_.data()).infinity)) return result;

  Vector inverse = result.smoother_.to_host();
  if (space.communicator.any(std::ranges::any_of(inverse, [](Scalar entry) { return std::isnan(abs(entry)); })))
    return std::nullopt;
  result.fill_constraint_rows(level, std::move(inverse), request.must_be_definite);
  return result;
}

/// The constraints' rows hold infinity. The size of S = C D^-1 C^H comes from its absolute row sums. Its sign, which
/// depends on how the user wrote the constraints, comes from a product with random signs: from each row's own entry of
/// that product if it is large enough to tell, and otherwise from the sum over all rows.
void InverseDiagonal::fill_constraint_rows(const Level& level, Vector inverse, bool must_be_definite) {
  const VectorSpace& space = level.space;
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must give the same hierarchy
  Vector signs(space.size);
  for (Size i = 0; i < space.size; ++i) {
    if (!std::isinf(abs(inverse[i]))) continue;
    inverse[i] = 0;
    signs[i] = random() % 2 ? 1 : -1;
  }
  HostProducts a(level);
  const Vector row_sums = a.multiply_twice(inverse, signs, true);
  Vector probe = a.multiply_twice(inverse, signs, false);
  for (Size i = 0; i < space.size; ++i) probe[i] = row_sums[i] != 0 ? signs[i] * probe[i] / row_sums[i] : 0;
  Scalar overall = std::accumulate(probe.begin(), probe.end(), Scalar{0});
  space.communicator.sum({parts_at(&overall), scalar_parts});

  Vector smoother = inverse, prolongator = inverse;
  for (Size i = 0; i < space.size; ++i) {
    if (signs[i] == 0) continue;
    const Scalar schur = -schur_factor * row_sums[i] * sign_of(abs(probe[i]) > 0.5 ? probe[i] : overall);
    smoother[i] = schur == 0 ? 1 : (must_be_definite ? -1 : 1) / schur;
    if (a.length_of_row(i) > longest_penalized_row) {
      long_constraints_.push_back(i);
    } else if (schur != 0) {
      prolongator[i] = 1 / schur;
    }
  }
  has_constraints_ = true;
  space.communicator.check_collectively([&] {
    smoother_ = Buffer<Scalar>(space.backend.runtime, smoother, "inverse diagonal");
    aggregation_ = Buffer<Scalar>(space.backend.runtime, inverse, "inverse diagonal");
    prolongator_ = Buffer<Scalar>(space.backend.runtime, prolongator, "inverse diagonal");
  });
}

void rescale_long_constraints(Hierarchy& hierarchy, const std::vector<Size>& rows, Network& network) {
  Level& finest = hierarchy.front();
  const VectorSpace& space = finest.space;
  const Partition numbers = network.partition(std::ssize(rows));
  if (numbers.total() == 0) return;

  Vector inverse = finest.row_scale.to_host(), estimates;
  for (Scalar& entry : inverse) entry *= abs(entry);
  const auto set_scales = [&] {
    Buffer<Scalar> copy;
    space.communicator.check_collectively(
        [&] { copy = Buffer<Scalar>(space.backend.runtime, inverse, "inverse diagonal"); });
    finest.set_inverse_diagonal(copy.data());
  };
  for (const Size row : rows) estimates.push_back(1 / std::exchange(inverse[row], 0));
  set_scales();

  Cycle without_constraints(hierarchy, Format::fp64, std::vector(hierarchy.size(), Format::fp64));
  HostProducts a(finest);
  for (Size group = 0; group < std::min(numbers.total(), most_groups); ++group) {
    const Size first = (group + most_groups - numbers.first() % most_groups) % most_groups;
    Vector members(space.size);
    for (Size k = first; k < numbers.size(); k += most_groups) members[rows[k]] = 1;
    const Vector schur = a.multiply_twice(without_constraints, members);
    for (Size k = first; k < numbers.size(); k += most_groups) {
      inverse[rows[k]] = 1 / (std::max(abs(estimates[k]), abs(schur[rows[k]])) * sign_of(estimates[k]));
    }
  }
  set_scales();
}

}  // namespace mxp::multigrid
