// The entry points that register the plugin's types. They touch neither Kokkos nor CUDA.
#include "ksp/types.hpp"
#include "mat/aijmxp.hpp"
#include "mat/factor.hpp"
#include "mat/incomplete_factor.hpp"
#include "pc/direct.hpp"
#include "pc/incomplete.hpp"
#include "pc/sparse_types.hpp"
#include "petsc/mpi/node.hpp"
#include "petsc/runtime/compatibility.hpp"
#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/summary.hpp"
#include "petscmxp.h"

namespace {

bool registered = false;

/// PetscFinalize() empties the type lists, but leaves this library mapped.
PetscErrorCode forget_registration() {
  registered = false;
  return PETSC_SUCCESS;
}

void register_types() {
  mxp::ksp::register_types();

  // PC
  mxp::pc::register_direct_types();
  mxp::petsc::call(PCRegister(PCMXPJACOBI, mxp::pc::create_jacobi));
  mxp::petsc::call(PCRegister(PCMXPCHEBYSHEV, mxp::pc::create_chebyshev));
  mxp::petsc::call(PCRegister(PCMXPAMG, mxp::pc::create_amg));
  mxp::petsc::call(PCRegister(PCMXPGAMG, mxp::pc::create_gamg));
  mxp::petsc::call(PCRegister(PCMXPMG, mxp::pc::create_mg));
  mxp::petsc::call(PCRegister(PCMXPILU, mxp::pc::create_ilu));
  mxp::petsc::call(PCRegister(PCMXPICC, mxp::pc::create_icc));

  mxp::mat::register_solver_type();
  mxp::mat::register_incomplete_solver_type();
  mxp::mat::register_aijmxp();
}

}  // namespace

PetscErrorCode PetscMxpInitializePackage() {
  using namespace mxp::petsc;
  if (registered) return PETSC_SUCCESS;
  if (const PetscErrorCode mismatch = check_running_petsc()) return mismatch;
  return guarded([] {
    register_log_events();
    register_summary();
    register_types();
    call(PetscRegisterFinalize(forget_registration));
    registered = true;
  });
}

/// What -dll_append and -dll_prepend look for.
PETSCMXP_EXTERN PetscErrorCode PetscDLLibraryRegister_petscmxp() {
  if (const PetscErrorCode failure = PetscMxpInitializePackage()) return failure;
  // Only inside PetscInitialize() are all ranks sure to be here.
  PetscBool is_initialized = PETSC_TRUE;
  PetscCall(PetscInitialized(&is_initialized));
  return is_initialized ? PETSC_SUCCESS : mxp::petsc::guarded([] { mxp::petsc::locate_on_node(PETSC_COMM_WORLD); });
}
