// Classical coarsening: PMIS with extended+i interpolation. It is for scalar problems whose near null vector is the
// constant. All of it is collective.
#pragma once

#include "solvers/multigrid/galerkin/nodes.hpp"

namespace mxp::multigrid {

CoarseGrid choose_coarse_points(const FineLevel& fine, const StrengthGraph& graph);

NearNullSpace interpolate_from_points(const FineLevel& fine, const StrengthGraph& graph, CoarseGrid& grid,
                                      bool is_symmetric, Transfers& transfers);

}  // namespace mxp::multigrid
