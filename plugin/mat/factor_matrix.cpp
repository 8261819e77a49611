#include "mat/factor_matrix.hpp"

#include <petsc/private/matimpl.h>

#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::mat {
namespace {

using petsc::call;
using petsc::object;

PetscErrorCode get_solver_type(Mat, MatSolverType* type) {
  *type = MATSOLVERMXP;
  return PETSC_SUCCESS;
}

}  // namespace

petsc::Owned<Mat> make_empty_factor(Mat a, MatFactorType type, MatOrderingType preferred_ordering) {
  petsc::Owned<Mat> owner;
  call(MatCreate(petsc::comm_of(a), owner.out()));
  Mat f = owner;
  call(MatSetSizes(f, a->rmap->n, a->cmap->n, a->rmap->N, a->cmap->N));
  call(PetscLayoutSetUp(f->rmap));
  call(PetscLayoutSetUp(f->cmap));
  call(PetscObjectChangeTypeName(object(f), MATSOLVERMXP));
  call(MatSetVecType(f, a->defaultvectype));
  f->factortype = type;
  f->preallocated = PETSC_TRUE;
  call(PetscStrallocpy(preferred_ordering, const_cast<char**>(&f->preferredordering[type])));
  call(PetscFree(f->solvertype));
  call(PetscStrallocpy(MATSOLVERMXP, &f->solvertype));
  call(PetscObjectComposeFunction(object(f), "MatFactorGetSolverType_C", get_solver_type));
  return owner;
}

void release_factor(Mat f) {
  petsc::offer_report(object(f), nullptr);
  call(PetscObjectComposeFunction(object(f), "MatFactorGetSolverType_C", nullptr));
}

}  // namespace mxp::mat
