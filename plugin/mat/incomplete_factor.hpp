// Solver type mxp for ILU and ICC.
#pragma once

namespace mxp::mat {

void register_incomplete_solver_type();

}  // namespace mxp::mat
