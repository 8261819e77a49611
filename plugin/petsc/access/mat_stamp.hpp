// A matrix's identity and state counter, to tell whether it has changed.
#pragma once

#include <petsc/private/petscimpl.h>

#include "petsc/access/nest.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

/// It misses what PETSc's state counter does: a write through a kept pointer, or to a block of an MPI matrix.
struct MatStamp {
  MatStamp() = default;
  explicit MatStamp(Mat matrix) {
    call(PetscObjectGetId(object(matrix), &id));
    call(PetscObjectStateGet(object(matrix), &state));
    if (!has_type(matrix, MATNEST)) return;
    for (Mat leaf : leaves_of(matrix)) state += MatStamp(leaf).state;
  }

  PetscObjectId id = -1;
  PetscObjectState state = -1;

  bool operator==(const MatStamp&) const = default;
};

}  // namespace mxp::petsc
