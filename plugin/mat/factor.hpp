// The MatSolverType mxp, which gives PCLU, PCCHOLESKY and MatGetFactor() the dense factorizations.
#pragma once

namespace mxp::mat {

void register_solver_type();

}  // namespace mxp::mat
