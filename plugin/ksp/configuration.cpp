#include "ksp/configuration.hpp"

#include <petsc/private/kspimpl.h>

#include "petsc/access/compressed_mat.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/callbacks/convergence_test.hpp"

namespace mxp::ksp {
namespace {

using petsc::call;

Norm norm_of(KSP ksp, const Options& options) {
  if (ksp->normtype == KSP_NORM_PRECONDITIONED) return Norm::preconditioned;
  if (ksp->normtype == KSP_NORM_NATURAL) return Norm::natural;
  // Under KSP_NORM_NONE the side still says which residual GMRES and BiCGStab make small.
  const bool has_sides = options.krylov && !options.krylov->is_symmetric;
  return has_sides && ksp->pc_side == PC_LEFT ? Norm::preconditioned : Norm::unpreconditioned;
}

/// PETSc's methods then test the preconditioned norm, unless the user has put the preconditioner on the right.
bool has_no_chosen_norm(KSP ksp) {
  return ksp->normtype_set == KSP_NORM_DEFAULT && ksp->pc_side_set != PC_RIGHT &&
         ksp->normtype == KSP_NORM_UNPRECONDITIONED;
}

DiagonalStamp stamp_of_diagonal(PC pc, Mat pmat) {
  DiagonalStamp stamp{.is_stock = petsc::has_type(pc, PCJACOBI), .pmat = petsc::MatStamp(pmat)};
  call(PetscObjectGetId(petsc::object(pc), &stamp.pc));
  call(PCGetReusePreconditioner(pc, &stamp.is_reused));
  if (stamp.is_stock) call(PCJacobiGetType(pc, &stamp.type));
  if (stamp.is_stock) call(PCJacobiGetUseAbs(pc, &stamp.takes_magnitudes));
  return stamp;
}

}  // namespace

Configuration::Configuration(KSP ksp, const Options& of_ksp, PcPath pc_path, petsc::PluginPc* applied_through)
    : options(of_ksp),
      transposed(ksp->transpose_solve),
      norm(norm_of(ksp, options)),
      tests_two_norms(pc_path != PcPath::none && has_no_chosen_norm(ksp)),
      has_default_test(petsc::KspConvergenceTest(ksp).is_default()),
      pc(ksp->pc),
      path(pc_path),
      plugin_pc(applied_through),
      rhs_size(petsc::local_rows_of(ksp->vec_rhs)),
      solution_size(petsc::local_rows_of(ksp->vec_sol)),
      has_device_vectors(petsc::is_cuda_vector(ksp->vec_rhs)),
      reads_norms(ksp->normtype != KSP_NORM_NONE) {
  Mat pmat = nullptr;
  call(KSPGetOperators(ksp, &amat, &pmat));
  amat_stamp = petsc::MatStamp(amat);
  obstacle = options.copying == Copying::never ? "-ksp_mxp_copy is never" : petsc::obstacle_to_compression(amat);
  call(transposed ? MatGetTransposeNullSpace(amat, &null_space) : MatGetNullSpace(amat, &null_space));
  if (null_space) call(PetscObjectGetId(petsc::object(null_space), &null_space_id));
  if (path == PcPath::diagonal) diagonal = stamp_of_diagonal(pc, pmat);
}

void Configuration::require_one_layout() const {
  PetscInt rows = 0, columns = 0;
  call(MatGetLocalSize(amat, &rows, &columns));
  if (rows == rhs_size && columns == rhs_size && solution_size == rhs_size) return;
  throw Error(Error::Kind::invalid, "the system must be square, with one layout; this rank has a ", rows, " x ",
              columns, " matrix, ", rhs_size, " entries of b and ", solution_size, " of x");
}

}  // namespace mxp::ksp
