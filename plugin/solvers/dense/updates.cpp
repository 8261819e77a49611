#include "solvers/dense/updates.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "api/error.hpp"

namespace mxp::dense {
namespace {

double flops_of(Size m, Size n, Size k) { return 2 * static_cast<double>(m * n) * static_cast<double>(k); }

/// Converting the operands costs launches, and traffic that only a wide product repays.
bool repays_conversion(Size m, Size n, Size k) { return std::min({m, n, k}) >= 256 && flops_of(m, n, k) >= 1.5e9; }

const char* describe(Scaling scaling) {
  switch (scaling) {
    case Scaling::automatic: break;
    case Scaling::tile: return ", tile scales";
    case Scaling::vector: return ", vector scales";
    case Scaling::uniform: return ", uniform scales";
  }
  return "";
}

}  // namespace

std::string describe(const std::vector<UpdateShare>& shares) {
  double total = 0;
  for (const UpdateShare& share : shares) total += share.flops;
  std::string line;
  for (const auto& [path, flops] : shares) {
    line += text(line.empty() ? "" : ", ", std::round(1000 * flops / total) / 10, "% in ", name_of(path.format), " (",
                 path.kernel, describe(path.scaling), path.tensor_cores ? ", Tensor Cores" : "", ")");
  }
  return line.empty() ? "none, as one block holds the matrix" : line;
}

template <class T>
Updates<T>::Updates(Backend& backend, const UpdatePolicy& policy)
    : policy_(policy), multiplier_(backend.products->make_multiplier(backend.runtime.stream())) {}

template <class T>
void Updates<T>::reserve(Size order, Size outer_width) {
  const Size rest = order - outer_width;
  if (std::is_same_v<T, double> || rest <= 0) return;
  multiplier_->reserve(request_for(rest, rest, outer_width, 0, 0), rest, rest, outer_width);
}

template <class T>
void Updates<T>::eliminate(Operand a, Operand b, MatrixView<T> c) {
  if (c.rows == 0 || c.columns == 0) return;
  const ProductPath path = subtract(request_for(c.rows, c.columns, a.columns, 1.001F, 0), a, b, c);
  tally(path, c.rows, c.columns, a.columns);
}

template <class T>
void Updates<T>::eliminate_symmetric(Operand u, MatrixView<T> c) {
  ProductRequest request = request_for(c.rows, c.columns, u.rows, 2, 2);
  request.upper_only = c.rows == c.columns;
  const ProductPath path = subtract(request, u.block(0, 0, u.rows, c.rows).transposed(), u, c);
  tally(path, c.rows, c.columns - c.rows / 2, u.rows);
}

template <class T>
void Updates<T>::substitute(Operand a, Operand b, MatrixView<T> c) {
  if (c.rows == 0 || c.columns == 0) return;
  const Format format = repays_conversion(c.rows, c.columns, a.columns) ? policy_.solve_format : Format::fp32;
  subtract({.format = format, .may_fall_back = true}, a, b, c);
}

template <class T>
ProductRequest Updates<T>::request_for(Size m, Size n, Size k, float bound_a, float bound_b) const {
  if (!policy_.is_forced && !repays_conversion(m, n, k)) return {};
  // The bounds may be loose by many binades, which only FP16 and wider formats can spare.
  const bool trusts_bounds = unit_roundoff(policy_.format) <= unit_roundoff(Format::fp16);
  return {.format = policy_.format,
          .scaling = policy_.scaling,
          .may_fall_back = !policy_.is_forced,
          .bound_a = trusts_bounds ? bound_a : 0,
          .bound_b = trusts_bounds ? bound_b : 0};
}

template <class T>
ProductPath Updates<T>::subtract(const ProductRequest& request, Operand a, Operand b, MatrixView<T> c) {
  if constexpr (std::is_same_v<T, float>) {
    return multiplier_->multiply(request, -1, a, b, 1, c);
  } else {
    return multiplier_->multiply(-1, a, b, 1, c);
  }
}

template <class T>
void Updates<T>::tally(const ProductPath& path, Size m, Size n, Size k) {
  auto share = std::find_if(shares_.begin(), shares_.end(), [&](const UpdateShare& known) {
    return known.path.format == path.format && std::string_view(known.path.kernel) == path.kernel;
  });
  if (share == shares_.end()) share = shares_.insert(share, {path});
  share->flops += flops_of(m, n, k);
}

template class Updates<float>;
template class Updates<double>;

}  // namespace mxp::dense
