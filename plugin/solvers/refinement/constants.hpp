// Every constant that decides when a solve ends or changes its precision. u is the unit roundoff of FP64.
#pragma once

#include <algorithm>
#include <cmath>

#include "formats/scalar.hpp"

namespace mxp::control {

inline constexpr Real u = unit_roundoff(Format::fp64);

// Attainable accuracy

/// A residual is rounding error if its norm is within this multiple of that of |A| |x| + |b|. Residuals settle near
/// u/2.
inline constexpr Real residual_rounding = 8 * u;
/// A residual above this fraction of b is no solution, even if it is rounding error: x is then huge, and A is singular
/// to working precision.
inline constexpr Real largest_relative_residual = 1e-3;
/// An operator without entries gives no bound on its rounding errors. The norm at which the true residual stops
/// following the recursive one stands in for that bound, with this margin.
inline constexpr Real observed_rounding_margin = 4;

// Stagnation

/// A solve has made progress when its norm has fallen by this factor since the last progress.
inline constexpr Real progress = 0.5;
/// The failed inner solves without progress that end a solve, at the attainable accuracy and above it.
inline constexpr int stalls_at_attainable_accuracy = 2;
inline constexpr int stalls_above_attainable_accuracy = 3;

// Inner solves. A reduction is the norm after one, divided by the norm before it.

/// The true residual must show half of the digits that the recursive one has gained. If that has gained next to none,
/// the true one may be twice as large.
inline Real allowed_reduction(Real estimate) { return estimate < 0.9 ? std::sqrt(estimate) : 2 * estimate; }
/// A true residual that is this much below the recursive one is unrelated to it, and so to the Krylov space.
inline constexpr Real smallest_ratio_to_resume = 1e-2;
/// The inner tolerance once a true residual has fallen short in this way, until the precision changes.
inline constexpr Real shortened_tolerance = 0.1;
/// If the recursive residual met the target and the true one did not, the next inner solve aims lower, by at most this.
inline constexpr Real smallest_target_margin = 0.1;
/// A restart cycle of GMRES has failed if it reduces less than this. Around a factorization, it should do far more.
inline constexpr Real gmres_cycle_reduction = 1 - 1e-4;
inline constexpr Real gmres_cycle_reduction_around_factors = 0.5;
/// A step of classical refinement has failed if it reduces less than this. It depends on the alternative.
inline constexpr Real classical_reduction_before_gmres = 1.0 / 32;
inline constexpr Real classical_reduction_before_single_columns = 1.0 / 3;
inline constexpr Real classical_reduction_before_new_factors = 1 / 1.5;
inline constexpr Real classical_reduction_without_alternative = 1 - 1e-4;

// Krylov methods on a rounded operator

/// CG owes its speed on an ill-conditioned matrix to small eigenvalues that it has found once and for all. Rounding
/// brings them back, and FP32 then takes up to four times the iterations. This is the largest estimate of the condition
/// number at which it is kept. It is a few times that of a smooth problem on a three-dimensional grid, whose
/// eigenvalues lie too close together for CG to find any.
inline Real largest_condition_for_fp32(double order) { return std::clamp(2 * std::cbrt(order * order), 6e3, 4e4); }
/// By how much a slow inner solve of CG in FP32 reduces the residual. The true residual parts from the recursive one in
/// proportion to the condition number, and this keeps the gap to a few percent. Early estimates of that number are too
/// low, so it is taken to be at least that of a three-dimensional grid of this order.
inline Real late_reduction_of_cg(Real condition, double order) {
  return std::clamp(std::max(2 * condition, std::cbrt(order * order)) / 8e5, 0.01, 0.1);
}
/// What a preconditioner beyond the diagonal is taken to hide of A's condition number, which rounding errors follow.
inline constexpr Real condition_hidden_by_preconditioner = 12;
/// A restart in FP64 loses most of the steps so far. The estimate grows like a fourth of their square until it is
/// nearly right, so if it has fallen behind that, the solve is far advanced, and only a much larger estimate justifies
/// a restart.
inline bool should_leave_fp32(Real condition, Real largest, double steps) {
  return condition > largest && (condition > steps * steps / 10 || condition > 10 * largest);
}
/// After a solve has had to escalate, so many sets of values start in FP64, its own included.
inline constexpr int matrices_that_start_in_fp64 = 9;

// Two norms

/// When one norm is further than this factor behind the other, the inner solves change to it. Otherwise they go on as
/// they are, which keeps the Krylov space and the low precision.
inline constexpr Real largest_lag = 1e3;
/// The same at a restart of GMRES, which has no Krylov space to lose.
inline constexpr Real largest_lag_at_restart = 100;
/// Inner solves that serve the other norm aim this far below its target.
inline constexpr Real other_norm_margin = 0.5;
/// Norms that have fallen by less do not show whether they agree.
inline constexpr Real least_reduction_to_compare_norms = 0.9;
/// A custom test that accepts a norm above the tolerances sets the target. The other norm may be this much further from
/// it.
inline constexpr Real custom_test_margin = 10;
/// Each change of norm discards the Krylov space.
inline constexpr int most_norm_changes = 6;

// The componentwise backward error, max_i |r_i| / (|A| |x|)_i, around a factorization

/// xGERFS aims at u. LAPACK's FP64 factors leave more as the order grows: at 1500, up to 14 u for Cholesky and 50 u for
/// LU.
inline Real backward_error_target(double order) { return std::clamp(std::sqrt(order) / 32, 1.0, 4.0) * u; }
/// The rounding errors of a residual that is summed in sequence usually hide any backward error below this.
inline Real backward_error_noise(double order) { return 4 * (std::sqrt(order) + 2) * u; }
/// The backward error falls at a steady rate if the entries of |A| |x| are within this factor of each other. Otherwise
/// its largest term may move to another row, and one more step must show that the noise is all that is left.
inline constexpr Real widest_spread_for_prediction = 64;
/// The bound on the rounding error of a product, relative to |A| |x|. Long sums of equal terms come near it.
inline Real worst_product_error(double order) { return (order + 4) * u; }

}  // namespace mxp::control
