// The entries of an IS.
#pragma once

#include <vector>

#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// A copy of this rank's indices.
template <class Index = PetscInt>
std::vector<Index> indices_of(IS set) {
  PetscInt size = 0;
  const PetscInt* indices = nullptr;
  call(ISGetLocalSize(set, &size));
  call(ISGetIndices(set, &indices));
  std::vector<Index> copy(indices, indices + size);
  call(ISRestoreIndices(set, &indices));
  return copy;
}

}  // namespace mxp::petsc
