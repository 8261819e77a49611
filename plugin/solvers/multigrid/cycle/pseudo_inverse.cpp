#include "solvers/multigrid/cycle/pseudo_inverse.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mxp::multigrid {
namespace {

using Matrix = std::vector<Scalar>;

double frobenius_norm(const Matrix& a) {
  return std::sqrt(
      std::accumulate(a.begin(), a.end(), 0.0, [](Real sum, Scalar entry) { return sum + squared_abs(entry); }));
}

}  // namespace

PseudoInverse pseudo_inverse(const Lapack& lapack, Matrix a, int order, double negligible) {
  if (order == 0) return {};
  const auto failure = [&] { return PseudoInverse{Matrix(a.size(), NAN)}; };
  if (!std::isfinite(frobenius_norm(a))) return failure();

  // LU costs a small part of the decomposition, and the norm of the inverse bounds the smallest singular value.
  Matrix inverse = a;
  if (lapack.invert(order, inverse.data()) && negligible * frobenius_norm(inverse) < 1) return {std::move(inverse)};

  Matrix u(a.size()), v_adjoint(a.size());
  std::vector<Real> sigma(order);
  if (!lapack.decompose(order, a.data(), u.data(), sigma.data(), v_adjoint.data())) return failure();
  const auto rank = static_cast<int>(std::ranges::count_if(sigma, [&](double value) { return value > negligible; }));
  const auto u_at = [&](int i, int k) { return u[k * order + i]; };
  const auto v_at = [&](int i, int k) { return conjugate(v_adjoint[i * order + k]); };

  // inverse = sum of w_k u_k^H, where w_k = v_k / sigma_k. In the null space w_k is a multiple of the projection of u_k
  // on the right null space, which keeps the inverse of a semidefinite matrix Hermitian and positive definite.
  const double null_space_gain = rank > 0 ? 1 / sigma[rank - 1] : 1;
  std::ranges::fill(inverse, 0);
  for (int k = 0; k < order; ++k) {
    std::vector<Scalar> w(order);
    for (int i = 0; i < order && k < rank; ++i) w[i] = v_at(i, k) / sigma[k];
    for (int l = rank; l < order && k >= rank; ++l) {
      Scalar overlap = 0;
      for (int i = 0; i < order; ++i) overlap += conjugate(v_at(i, l)) * u_at(i, k);
      for (int i = 0; i < order; ++i) w[i] += null_space_gain * overlap * v_at(i, l);
    }
    for (int j = 0; j < order; ++j) {
      for (int i = 0; i < order; ++i) inverse[j * order + i] += w[i] * conjugate(u_at(j, k));
    }
  }
  return {std::move(inverse), order - rank};
}

}  // namespace mxp::multigrid
