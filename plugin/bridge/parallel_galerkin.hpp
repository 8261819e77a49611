// The products of smoothed aggregation on several ranks, by PETSc on the host.
#pragma once

#include "bridge/versions.hpp"
#include "solvers/multigrid/galerkin.hpp"

namespace mxp::bridge {

/// The fine matrices must be MatSources. A small coarse level is gathered onto fewer ranks.
std::unique_ptr<multigrid::Galerkin> make_parallel_galerkin(Backend& backend, Communicator& communicator);

}  // namespace mxp::bridge
