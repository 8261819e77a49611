#include "ksp/spectrum.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <utility>

#include "petsc/callbacks/plugin_pc.hpp"

namespace mxp::ksp {
namespace {

using petsc::call;

/// PETSc's own method, with the KSP's PC and settings, and copies of its right-hand side and guess.
petsc::Owned<KSP> make_native_twin(KSP ksp, const Options& options) {
  petsc::Owned<KSP> owner;
  call(KSPCreate(petsc::comm_of(ksp), owner.out()));
  KSP twin = owner;
  call(KSPSetPC(twin, ksp->pc));
  call(KSPSetType(twin, options.krylov->native_name));
  call(KSPCGSetType(twin, options.cg_type));
  if (options.restart > 0) call(KSPGMRESSetRestart(twin, options.restart));
  if (ksp->normtype_set != KSP_NORM_DEFAULT) call(KSPSetNormType(twin, ksp->normtype));
  if (ksp->pc_side_set != PC_SIDE_DEFAULT) call(KSPSetPCSide(twin, ksp->pc_side));
  call(KSPSetTolerances(twin, ksp->rtol, ksp->abstol, ksp->divtol, ksp->max_it));
  call(KSPSetComputeEigenvalues(twin, PETSC_TRUE));
  twin->guess_zero = ksp->guess_zero;
  twin->transpose_solve = ksp->transpose_solve;
  call(VecDuplicate(ksp->vec_rhs, &twin->vec_rhs));
  call(VecCopy(ksp->vec_rhs, twin->vec_rhs));
  call(VecDuplicate(ksp->vec_sol, &twin->vec_sol));
  call(ksp->guess_zero ? VecZeroEntries(twin->vec_sol) : VecCopy(ksp->vec_sol, twin->vec_sol));
  return owner;
}

/// Whether the twin can wait until somebody asks. The queries are not collective, a monitor may ask at once, and a
/// transformed system lasts only as long as the solve.
bool can_wait(KSP ksp) {
  PetscMPIInt ranks = 0;
  MPI_Comm_size(petsc::comm_of(ksp), &ranks);
#if PETSC_VERSION_LT(3, 26, 0)
  if (ksp->dscale) return false;
#endif
  const bool may_transform = ksp->presolve || (ksp->pc->ops->presolve && !petsc::any_plugin_pc_of(ksp->pc));
  return ranks == 1 && ksp->numbermonitors == 0 && !may_transform;
}

}  // namespace

Spectrum::Spectrum(KSP ksp, const Options& options) : waiting_twin_(make_native_twin(ksp, options)) {
  if (ksp->numbermonitors > 0) call(KSPMonitorSet(waiting_twin_, record, this, nullptr));
  if (!can_wait(ksp)) run_twin();
}

void Spectrum::run_twin() {
  if (!waiting_twin_) return;
  const petsc::Owned<KSP> owner = std::exchange(waiting_twin_, {});
  KSP twin = owner;
  const PetscBool raises_errors = twin->pc->erroriffailure;
  call(KSPSetUp(twin));
  call(PCSetErrorIfFailure(twin->pc, raises_errors));  // which that has overwritten
  call(twin->ops->solve(twin));                        // KSPSolve() would call PCPreSolve() a second time
  call(record(twin, 0, 0, this));

  PetscInt count = 0;
  real_.resize(twin->its + 1);
  imaginary_.resize(real_.size());
  call(KSPComputeEigenvalues(twin, twin->its, real_.data(), imaginary_.data(), &count));
  real_.resize(count);
}

PetscErrorCode Spectrum::record(KSP native, PetscInt, PetscReal, void* spectrum) {
  return petsc::guarded([&] {
    Extremes& extremes = static_cast<Spectrum*>(spectrum)->extremes_.emplace_back();
    call(KSPComputeExtremeSingularValues(native, &extremes.largest, &extremes.smallest));
  });
}

void Spectrum::extreme_singular_values(PetscInt iterations, PetscReal* largest, PetscReal* smallest) {
  run_twin();
  const Extremes found =
      extremes_.empty() ? Extremes{} : extremes_[std::min<Size>(iterations, std::ssize(extremes_) - 1)];
  *largest = found.largest;
  *smallest = found.smallest;
}

void Spectrum::eigenvalues(PetscInt room, PetscReal* real, PetscReal* imaginary, PetscInt* count) {
  run_twin();
  const auto all = static_cast<PetscInt>(real_.size());
  *count = std::min(room, all);
  for (PetscInt k = 0; k < *count; ++k) {
    const PetscInt from = k < *count / 2 ? k : all - *count + k;
    real[k] = real_[from];
    imaginary[k] = imaginary_[from];
  }
}

}  // namespace mxp::ksp
