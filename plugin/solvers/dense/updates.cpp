#include "solvers/dense/updates.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "api/error.hpp"

namespace mxp::dense {
namespace {

constexpr float largest_multiplier = 1.001F;

double flops_of(Size m, Size n, Size k) { return 2 * static_cast<double>(m * n) * static_cast<double>(k); }

/// Converting the operands costs launches, and traffic that only a deep and wide product repays.
Format format_for(const UpdatePolicy& policy, Format wanted, Size m, Size n, Size k) {
  const Size side = std::min({m, n, k});
  if (side >= (policy.skinny_format == Format::fp32 ? 256 : 512) && flops_of(m, n, k) >= 1.5e9) return wanted;
  return side >= 64 && flops_of(m, n, k) >= 1e8 ? policy.skinny_format : Format::fp32;
}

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
    : backend_(backend), policy_(policy), multiplier_(backend.products->make_multiplier(backend.runtime.stream())) {}

template <class T>
void Updates<T>::reserve(Size order, Size outer_width) {
  const Size rest = order - outer_width;
  if (std::is_same_v<T, double> || rest <= 0) return;
  multiplier_->reserve(request_for(rest, rest, outer_width, 0, 0), rest, rest, outer_width);
}

template <class T>
void Updates<T>::eliminate(Operand a, Operand b, MatrixView<T> c) {
  if (c.rows == 0 || c.columns == 0) return;
  const ProductPath path =
      subtract(*multiplier_, request_for(c.rows, c.columns, a.columns, largest_multiplier, 0), a, b, c);
  tally(path, c.rows, c.columns, a.columns);
}

template <class T>
void Updates<T>::eliminate_aside(const SideLane& lane, Operand a, Operand b, MatrixView<T> c) {
  side_stream_ = lane.stream;
  if (!side_multiplier_) side_multiplier_ = backend_.products->make_multiplier(side_stream_);
  side_multiplier_->confine(lane.multiprocessors);
  backend_.runtime.order(backend_.runtime.stream(), side_stream_);
  const ProductRequest request = request_for(c.rows, c.columns, a.columns, largest_multiplier, 0);
  tally(subtract(*side_multiplier_, request, a, b, c), c.rows, c.columns, a.columns);
}

template <class T>
void Updates<T>::rejoin() {
  backend_.runtime.order(side_stream_, backend_.runtime.stream());
}

template <class T>
void Updates<T>::eliminate_symmetric(Operand u, MatrixView<T> c) {
  ProductRequest request = request_for(c.rows, c.columns, u.rows, 2, 2);
  request.upper_only = c.rows == c.columns;
  const ProductPath path = subtract(*multiplier_, request, u.block(0, 0, u.rows, c.rows).transposed(), u, c);
  tally(path, c.rows, c.columns - c.rows / 2, u.rows);
}

template <class T>
void Updates<T>::substitute(Operand a, Operand b, MatrixView<T> c) {
  if (c.rows == 0 || c.columns == 0) return;
  const Format format = format_for(policy_, policy_.solve_format, c.rows, c.columns, a.columns);
  subtract(*multiplier_, {.format = format, .may_fall_back = true}, a, b, c);
}

template <class T>
ProductRequest Updates<T>::request_for(Size m, Size n, Size k, float bound_a, float bound_b) const {
  const Format format = policy_.is_forced ? policy_.format : format_for(policy_, policy_.format, m, n, k);
  // The bounds may be loose by many binades, which only FP16 and wider formats can spare.
  const bool trusts_bounds = unit_roundoff(format) <= unit_roundoff(Format::fp16);
  return {.format = format,
          .scaling = policy_.scaling,
          .may_fall_back = !policy_.is_forced,
          .bound_a = trusts_bounds ? bound_a : 0,
          .bound_b = trusts_bounds ? bound_b : 0};
}

template <class T>
ProductPath Updates<T>::subtract(Multiplier& multiplier, const ProductRequest& request, Operand a, Operand b,
                                 MatrixView<T> c) {
  if constexpr (std::is_same_v<T, float>) {
    return multiplier.multiply(request, -1, a, b, 1, c);
  } else {
    return multiplier.multiply(-1, a, b, 1, c);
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
