// PETSc's scalars and the plugin's have one layout. If they are complex, they are two types.
#pragma once

#include "formats/scalar.hpp"
#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

static_assert(sizeof(PetscScalar) == sizeof(Scalar));

inline PetscScalar* to_petsc(Scalar* array) { return reinterpret_cast<PetscScalar*>(array); }
inline const PetscScalar* to_petsc(const Scalar* array) { return reinterpret_cast<const PetscScalar*>(array); }
inline Scalar* from_petsc(PetscScalar* array) { return reinterpret_cast<Scalar*>(array); }
inline const Scalar* from_petsc(const PetscScalar* array) { return reinterpret_cast<const Scalar*>(array); }
inline Scalar from_petsc(PetscScalar value) {
  return from_parts<Scalar>(PetscRealPart(value), PetscImaginaryPart(value));
}

}  // namespace mxp::petsc
