#include "solvers/multigrid/setup/choice.hpp"

#include <tuple>
#include <utility>

namespace mxp::multigrid {
namespace {

/// Shares of the sampled rows.
constexpr double least_asymmetric = 0.01;
constexpr double least_convective = 0.05;
/// Linear elements on a fair mesh have a few percent, and quadratic ones about a sixth.
constexpr double least_positive = 0.2;
/// Column sums vanish for conservative and divergence-free transport, so convection does not pass for row scaling.
constexpr double least_column_sums = 0.05, gain_by_equilibration = 0.7;

/// Higher thresholds give more coarse nodes. Classical interpolation gains by that, since it keeps fewer weights.
constexpr double threshold_for_blocks = 0.1, threshold_for_aggregates = 0.15, threshold_for_points = 0.5;

bool allows_classical(const LevelFacts& level) { return level.is_scalar && level.has_constant_near_null_space; }

/// The aggregation that is stable for the level.
std::pair<Transfer, const char*> choose_aggregation(const LevelFacts& level) {
  if (level.has_constraints) return {Transfer::smoothed, "it has zeros on its diagonal"};
  if (!level.traits.is_convective) {
    return {Transfer::smoothed, level.traits.is_symmetric ? "it is symmetric" : "it is nearly symmetric"};
  }
  if (level.is_scalar && level.depth == 0) return {Transfer::petrov_galerkin, "it is far from symmetric"};
  return {Transfer::unsmoothed,
          level.is_scalar ? "it is far from symmetric" : "it has blocks, and is far from symmetric"};
}

std::pair<Transfer, const char*> choose_transfer(const AmgOptions& options, const LevelFacts& level, Attempt attempt) {
  const bool is_forced = options.coarsening == CoarseningKind::classical;
  if (is_forced && level.depth == 0 && !allows_classical(level)) {
    throw Error(Error::Kind::unsupported, "-pc_mxp_coarsening classical cannot run: the matrix has ",
                level.has_constraints ? "zeros on its diagonal"
                : level.node_size > 1 ? "a block size above 1"
                                      : "a near null space");
  }
  const Traits& traits = level.traits;
  if (attempt >= Attempt::ilu && !traits.is_symmetric && !is_forced)
    return {Transfer::unsmoothed, "an earlier hierarchy converged badly"};
  if (options.coarsening == CoarseningKind::aggregation || !allows_classical(level)) return choose_aggregation(level);

  // With convection, PMIS only halves a level, so the finest is aggregated.
  const int aggressive =
      options.aggressive_levels >= 0 ? options.aggressive_levels : !is_forced && traits.is_convective;
  if (level.depth < aggressive) return choose_aggregation(level);
  if (is_forced) return {Transfer::classical, "-pc_mxp_coarsening asks for it"};
  if (attempt != Attempt::first) return {Transfer::classical, "an earlier hierarchy converged badly"};
  if (traits.is_convective) return {Transfer::classical, "it is far from symmetric"};
  if (traits.has_positive_couplings) return {Transfer::classical, "many of its couplings have the diagonal's sign"};
  return choose_aggregation(level);
}

/// Chebyshev's polynomials are small only near the real axis.
SmootherKind choose_smoother(const AmgOptions& options, const LevelFacts& level, Attempt attempt) {
  if (options.smoother != SmootherKind::automatic) return options.smoother;
  if (attempt == Attempt::ilu) return SmootherKind::ilu;
  if (attempt == Attempt::smoother_alone)
    return level.traits.is_symmetric ? SmootherKind::chebyshev : SmootherKind::l1_jacobi;
  if (!level.traits.is_convective || (level.has_constraints && level.node_size == 1)) return SmootherKind::chebyshev;
  if (level.node_size == 1) return SmootherKind::l1_jacobi;
  return level.is_on_gpu ? SmootherKind::block_jacobi : SmootherKind::ilu;
}

}  // namespace

Traits Traits::of(const RowSample& sample) {
  const bool is_symmetric = sample.asymmetric <= least_asymmetric * sample.rows;
  return {.is_symmetric = is_symmetric,
          .conjugates = sample.hermitian_excess >= 0,
          .is_convective = sample.convective > least_convective * sample.rows,
          .has_positive_couplings = sample.positive > least_positive * sample.rows,
          .has_scaled_rows = !is_symmetric && sample.column_sums > least_column_sums * sample.rows &&
                             sample.equilibrated_column_sums < gain_by_equilibration * sample.column_sums};
}

Method choose_method(const AmgOptions& options, const LevelFacts& level, Attempt attempt) {
  Method method{.smoother = choose_smoother(options, level, attempt)};
  std::tie(method.transfer, method.reason) = choose_transfer(options, level, attempt);
  method.threshold = options.threshold >= 0                   ? options.threshold
                     : method.transfer == Transfer::classical ? threshold_for_points
                     : level.is_scalar                        ? threshold_for_aggregates
                                                              : threshold_for_blocks;
  method.degree =
      method.smoother == SmootherKind::ilu ? (options.degree + 1) / 2 : options.degree;  // a sweep costs two
  return method;
}

Attempt next_attempt(const AmgOptions& options, const LevelFacts& finest, Attempt last) {
  if (finest.has_constraints) return Attempt::none;
  if (last == Attempt::first && options.coarsening == CoarseningKind::automatic && allows_classical(finest) &&
      choose_transfer(options, finest, last).first != Transfer::classical) {
    return Attempt::classical;
  }
  if (options.smoother != SmootherKind::automatic || last >= Attempt::smoother_alone) return Attempt::none;
  if (last < Attempt::ilu) return Attempt::ilu;
  return options.coarsening == CoarseningKind::automatic ? Attempt::smoother_alone : Attempt::none;
}

const char* name_of(Transfer transfer) {
  switch (transfer) {
    case Transfer::smoothed: break;
    case Transfer::petrov_galerkin: return "petrov_galerkin";
    case Transfer::unsmoothed: return "unsmoothed";
    case Transfer::classical: return "classical";
  }
  return "smoothed";
}

const char* describe_transfer(Transfer transfer) {
  switch (transfer) {
    case Transfer::smoothed: break;
    case Transfer::petrov_galerkin: return "aggregation with smoothed interpolation and unsmoothed restriction";
    case Transfer::unsmoothed: return "unsmoothed aggregation";
    case Transfer::classical: return "classical coarsening (PMIS, extended+i)";
  }
  return "smoothed aggregation";
}

}  // namespace mxp::multigrid
