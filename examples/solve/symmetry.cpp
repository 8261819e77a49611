#include "solve/symmetry.hpp"

#include <algorithm>
#include <cmath>

namespace mxp::tool {
namespace {

Scalar entry(const files::Matrix& matrix, std::int32_t i, std::int32_t j) {
  if (matrix.is_dense()) return matrix.dense[i + std::int64_t{matrix.size} * j];
  const auto& [offsets, columns, values] = matrix.sparse;
  const auto end = columns.begin() + offsets[i + 1];
  const auto found = std::lower_bound(columns.begin() + offsets[i], end, j);
  return found != end && *found == j ? values[found - columns.begin()] : 0;
}

}  // namespace

bool has_positive_diagonal(const files::Matrix& matrix) {
  for (std::int32_t i = 0; i < matrix.size; ++i) {
    if (real_part(entry(matrix, i, i)) <= 0) return false;
  }
  return true;
}

bool equals_its_transpose(const files::Matrix& matrix, bool conjugates) {
  std::vector<double> roots(matrix.size);
  for (std::int32_t i = 0; i < matrix.size; ++i) roots[i] = std::sqrt(abs(entry(matrix, i, i)));
  const bool is_dense = matrix.is_dense();
  for (std::int32_t i = 0; i < matrix.size; ++i) {
    const std::int32_t begin = is_dense ? 0 : matrix.sparse.offsets[i],
                       end = is_dense ? i + 1 : matrix.sparse.offsets[i + 1];
    for (std::int32_t k = begin; k < end; ++k) {
      const std::int32_t j = is_dense ? k : matrix.sparse.columns[k];
      if (abs(entry(matrix, i, j) - conjugate_if(conjugates, entry(matrix, j, i))) > 1e-13 * roots[i] * roots[j])
        return false;
    }
  }
  return true;
}

}  // namespace mxp::tool
