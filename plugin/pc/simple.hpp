// The PC types mxpjacobi and mxpchebyshev.
#pragma once

#include "bridge/versions.hpp"

namespace mxp::pc {

PetscErrorCode create_jacobi(PC pc);
PetscErrorCode create_chebyshev(PC pc);

}  // namespace mxp::pc
