// Recognizes a matrix that is Hermitian but for rounding errors, which Cholesky must not take for complex symmetric.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "formats/scalar.hpp"
#include "parallel/communicator.hpp"

namespace mxp {

/// A real vector x, under which no two entries of a row are likely to cancel.
inline std::vector<Scalar> symmetry_probe(Size order) {
  std::vector<Scalar> x(order);
  for (Size i = 0; i < order; ++i) x[i] = 2 + std::sin(static_cast<double>(i));
  return x;
}

/// Whether A is far nearer to A^H than to A^T, from this rank's entries of A x and A^T x. Each row counts alike.
inline bool is_nearly_hermitian(Communicator& ranks, std::span<const Scalar> product,
                                std::span<const Scalar> transposed_product) {
  std::array<Real, 2> distances{};
  for (std::size_t i = 0; i < product.size(); ++i) {
    const Real size = abs(product[i]) + abs(transposed_product[i]);
    if (size == 0) continue;
    distances[0] += abs(product[i] - conjugate(transposed_product[i])) / size;
    distances[1] += abs(product[i] - transposed_product[i]) / size;
  }
  ranks.sum(distances);
  return distances[0] < 1e-3 * distances[1];
}

}  // namespace mxp
