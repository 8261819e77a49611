// The smoothers of algebraic multigrid.
#pragma once

#include "solvers/multigrid/setup/choice.hpp"
#include "solvers/multigrid/setup/inverse_diagonal.hpp"

namespace mxp::multigrid {

/// Sets both of a level's smoothers. Its scales must be those of `request`; l1-Jacobi replaces them. `estimate_with`
/// gives the largest eigenvalue with another relaxation than D^-1. Collective.
void set_smoothers(Level& level, const Method& method, const LevelFacts& facts, InverseDiagonal::Request request,
                   double largest_eigenvalue, const std::function<double(Preconditioner*)>& estimate_with);

}  // namespace mxp::multigrid
