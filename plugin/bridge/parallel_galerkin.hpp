// The products of smoothed aggregation on several ranks. The back end multiplies, and PETSc moves rows between the
// ranks.
#pragma once

#include "bridge/versions.hpp"
#include "solvers/multigrid/galerkin.hpp"

namespace mxp::bridge {

/// The fine matrices must be MatSources. A small coarse level is gathered onto fewer ranks.
std::unique_ptr<multigrid::Galerkin> make_parallel_galerkin(Backend& backend, Communicator& communicator);

}  // namespace mxp::bridge
