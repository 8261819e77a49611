// How a plugin KSP has a stock ilu or icc use the plugin's factors, alone or in the blocks of a stock bjacobi or asm.
#pragma once

#include <optional>

#include "petsc/runtime/backend_options.hpp"

namespace mxp::pc {

/// Call it before the PC's set-up, so that PETSc does not factor the matrix too. It leaves other PCs alone. Collective.
void adopt_incomplete_factors(PC pc, const petsc::BackendOptions& backend, std::optional<Format> format);
/// Undoes that.
void give_back_incomplete_factors(PC pc);

}  // namespace mxp::pc
