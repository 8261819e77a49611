#include "solvers/direct/dense/precision.hpp"

#include <algorithm>
#include <bit>

namespace mxp::dense {
namespace {

/// Integral equations of the second kind stay below the first at any frequency, and are well conditioned. A Gaussian
/// matrix has about the square root of its order. Definite matrices are often ill-conditioned despite a strong
/// diagonal.
constexpr double most_interaction_for_lu = 1.5, most_interaction_for_cholesky = 0.25;

/// FP64 factors meet the test of the backward error in two steps. The rest is a margin for their memory.
constexpr double steps_with_fp64 = 2.5;

}  // namespace

PrecisionPolicy::PrecisionPolicy(const Device& device, const Settings& settings, Method method,
                                 const Evidence& evidence)
    : features_(usable_features(device, settings)),
      tuning_(tuning_of(device.kind)),
      method_(method),
      evidence_(evidence) {}

PrecisionChoice PrecisionPolicy::first() const {
  if (!features_.fp16_products) return {Format::fp32, "no Tensor Cores are in use"};
  if (evidence_.order < tuning_.least_fp16_order) return {Format::fp32, "the matrix is too small to gain from less"};
  if (evidence_.interaction > (method_ == Method::lu ? most_interaction_for_lu : most_interaction_for_cholesky))
    return {Format::fp16x2, "the diagonal is too weak for less"};
  const bool suits_fp8 =
      evidence_.coupling < 0.9 && evidence_.interaction < 0.02 && evidence_.order >= tuning_.least_fp8_order;
  if (suits_fp8 && features_.fp8_products) return {Format::e4m3, "the matrix is large and strongly dominant"};
  return {Format::fp16, "the diagonal is strong"};
}

std::optional<Format> PrecisionPolicy::after(Format format, bool fp64_fits) const {
  switch (format) {
    case Format::fp64: return std::nullopt;
    case Format::fp32: return Format::fp64;
    // FP32 is hardly more accurate, so it is only worth a try where FP64 is much slower or out of reach.
    case Format::fp16x2: return features_.fast_fp64 && fp64_fits ? Format::fp64 : Format::fp32;
    case Format::fp16: return Format::fp16x2;
    default: return Format::fp16;
  }
}

bool PrecisionPolicy::is_above(Format format, Format other) { return unit_roundoff(format) < unit_roundoff(other); }

double PrecisionPolicy::flops_per_byte(Format format) const {
  const Tuning::Rates& rates = tuning_.flops_per_byte;
  const double fp64_rate = features_.fast_fp64 ? rates.fast_fp64 : rates.fp64;
  return format == Format::fp64 ? fp64_rate : format == Format::fp32 ? rates.fp32 : rates.narrower;
}

/// Complex scalars double the bytes, and quadruple the flops.
double PrecisionPolicy::cost_of_factors(Format format) const {
  const double flops = static_cast<double>(evidence_.order) * (method_ == Method::lu ? 2 : 1) * scalar_parts / 3;
  return flops / flops_per_byte(format);
}

/// A step applies the factors and the FP64 matrix.
double PrecisionPolicy::cost_of_step(Format format, Size columns) const {
  const double flops = 2.0 * static_cast<double>(columns) * scalar_parts;
  return std::max(format == Format::fp64 ? 8.0 : 4.0, flops / flops_per_byte(format)) +
         std::max(8.0, flops / flops_per_byte(Format::fp64));
}

int PrecisionPolicy::iterations_worth(Format format) const {
  return static_cast<int>(std::clamp(cost_of_factors(format) / cost_of_step(Format::fp32, 1), 15.0, 100.0));
}

double PrecisionPolicy::excess_over_fp64(Format format, double steps, Size columns) const {
  const double pivots = tuning_.bytes_per_fp64_pivot / static_cast<double>(evidence_.order * scalar_parts);
  return (steps * cost_of_step(format, columns) - steps_with_fp64 * cost_of_step(Format::fp64, columns)) /
         (cost_of_factors(Format::fp64) + pivots);
}

UpdatePolicy PrecisionPolicy::update_policy(Format format, Scaling scaling, bool is_forced) const {
  Format solve_format = Format::fp32;
  if (features_.fp16_products && format != Format::fp32) {
    solve_format = is_forced || format == Format::fp16x2 ? Format::fp16x2 : Format::fp16;
  }
  const bool splits_in_kernel = features_.fused_splitting && solve_format != Format::fp32;
  const Format narrowest = features_.fp8_products ? Format::e4m3 : Format::fp16;
  return {format, scaling, is_forced, solve_format, splits_in_kernel ? Format::fp16x2 : Format::fp32, narrowest};
}

Pivoting PrecisionPolicy::pivoting() const {
  return evidence_.coupling <= 1.01 || evidence_.interaction <= most_interaction_for_lu ? Pivoting::speculative
                                                                                        : Pivoting::partial;
}

Blocking PrecisionPolicy::blocking(Format format, Pivoting pivoting, bool is_on_one_rank) const {
  const Size order = evidence_.order;
  const auto width_for = [&](Size panels) {
    const auto widest = static_cast<Size>(std::bit_floor(static_cast<std::uint64_t>(order / panels)));
    return std::clamp(widest, tuning_.panel_width.least, tuning_.panel_width.most);
  };
  // These widths keep the converted operands, of which look-ahead has two sets, under a fifth of a large FP64 matrix.
  Blocking blocking{width_for(8), order >= 4 * tuning_.inverted_width ? tuning_.inverted_width : 0};
  if (!is_on_one_rank || !features_.overlapped_kernels || !is_above(Format::fp32, format)) return blocking;

  const UnpivotedPlan& unpivoted = method_ == Method::lu ? tuning_.unpivoted_lu : tuning_.cholesky;
  if ((method_ == Method::cholesky || pivoting == Pivoting::speculative) && order >= unpivoted.least_order) {
    blocking.outer_width = width_for(2);
    blocking.unpivoted = unpivoted;
  } else if (method_ == Method::lu && order >= tuning_.look_ahead.least_order) {
    blocking.outer_width = width_for(format == Format::fp16x2 ? 16 : 8);
    blocking.look_ahead = tuning_.look_ahead;
  }
  return blocking;
}

}  // namespace mxp::dense
