// Coarsening by aggregation. All of it is collective.
#pragma once

#include "solvers/multigrid/galerkin/nodes.hpp"

namespace mxp::multigrid {

/// Which of the transfers get a step of damped Jacobi.
enum class Smoothing { both, interpolation, none };

/// Aggregates may cross ranks only if a node has one unknown, and are then the same on any number of ranks.
CoarseGrid aggregate(const FineLevel& fine, const StrengthGraph& graph, bool crosses_ranks);

/// For one unknown a node and one near null vector. The coarse level's is the constant.
NearNullSpace interpolate_scalars(const FineLevel& fine, const StrengthGraph& graph, const CoarseGrid& grid,
                                  Smoothing smoothing, Transfers& transfers);
/// For any nodes and near null space, with aggregates that stay within their ranks. Returns the coarse level's.
NearNullSpace interpolate_blocks(const FineLevel& fine, CoarseGrid& grid, Smoothing smoothing, Transfers& transfers);

}  // namespace mxp::multigrid
