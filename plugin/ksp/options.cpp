#include "ksp/options.hpp"

#include "petsc/runtime/options.hpp"

namespace mxp::ksp {

void Options::read(petsc::OptionItems items) {
  petsc::OptionSection section(items, "petsc-mxp KSP options");
  if (krylov) {
    section.read("-ksp_mxp_format", "The format of the operator in the iteration; a forced one is never raised",
                 format);
  } else {
    section.read("-ksp_mxp_refinement", "Classical steps, flexible GMRES, or one and then the other", refinement,
                 {{"auto", RefinementKind::automatic},
                  {"classical", RefinementKind::classical},
                  {"gmres", RefinementKind::gmres}});
  }
  section.read("-ksp_mxp_copy", "Multiply with a compressed copy of the matrix; auto does where that should pay",
               copying, {{"auto", Copying::automatic}, {"always", Copying::always}, {"never", Copying::never}});
  if (has_complex_scalars && is_cg()) {
    section.read("-ksp_cg_type", "Whether the matrix is Hermitian or complex symmetric", cg_type,
                 {{"hermitian", KSP_CG_HERMITIAN}, {"symmetric", KSP_CG_SYMMETRIC}});
  }
  if (has_restart()) {
    section.read("-ksp_gmres_restart", "The most directions that GMRES keeps; 0 for the default", restart, 0,
                 longest_restart);
  }
  section.read("-ksp_mxp_cycle_multigrid", "Run a stock gamg or mg in the plugin's cycle", cycles_stock_multigrid);
  backend.read(items);
}

}  // namespace mxp::ksp
