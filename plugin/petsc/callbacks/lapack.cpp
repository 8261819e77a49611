#include "petsc/callbacks/lapack.hpp"

#include <dlfcn.h>

#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/scalars.hpp"

// This header needs PETSc's types, and so comes last.
#include <petscblaslapack.h>

// PETSc's macros give the names and the integer type of its LAPACK, but its link line may omit the library. So each
// routine is looked up among the libraries that are loaded.
#define MXP_FIND_LAPACK(routine) find_routine<decltype(routine)>(PetscStringize(routine))

namespace mxp::petsc {
namespace {

/// Enough work space, for each row, for LAPACK's blocked algorithms.
constexpr int work_per_row = 128;

template <class Routine>
Routine* find_routine(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (!address) throw Error(Error::Kind::library, "multigrid needs ", name, ", which PETSc's LAPACK does not export");
  return reinterpret_cast<Routine*>(address);
}

bool invert(int order, Scalar* a) {
  static const auto getrf = MXP_FIND_LAPACK(LAPACKgetrf_);
  static const auto getri = MXP_FIND_LAPACK(LAPACKgetri_);
  const PetscBLASInt n = order, work_size = work_per_row * n;
  std::vector<PetscBLASInt> pivots(order);
  std::vector<PetscScalar> work(work_size);
  PetscBLASInt info = 0;
  getrf(&n, &n, to_petsc(a), &n, pivots.data(), &info);
  if (info == 0) getri(&n, to_petsc(a), &n, pivots.data(), work.data(), &work_size, &info);
  return info == 0;
}

bool decompose(int order, Scalar* a, Scalar* u, Real* sigma, Scalar* v_adjoint) {
  static const auto gesvd = MXP_FIND_LAPACK(LAPACKgesvd_);
  const PetscBLASInt n = order, work_size = work_per_row * n;
  std::vector<PetscScalar> work(work_size);
  PetscBLASInt info = 0;
  call(PetscFPTrapPush(PETSC_FP_TRAP_OFF));  // it may divide by zero on purpose
  gesvd("A", "A", &n, &n, to_petsc(a), &n, sigma, to_petsc(u), &n, to_petsc(v_adjoint), &n, work.data(), &work_size,
#if MXP_COMPLEX
        std::vector<Real>(5 * order).data(),
#endif
        &info);
  call(PetscFPTrapPop());
  return info == 0;
}

}  // namespace

const multigrid::Lapack lapack{invert, decompose};

}  // namespace mxp::petsc
