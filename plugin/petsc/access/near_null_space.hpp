// What an application has told PETSc about its operator's low-energy vectors.
#pragma once

#include "petsc/runtime/versions.hpp"
#include "solvers/multigrid/galerkin/nodes.hpp"

namespace mxp::petsc {

/// Of this rank's nodes or rows, interlaced. There are none while `dimensions` is 0.
struct Coordinates {
  int dimensions = 0;
  std::vector<Real> values;
};

/// The matrix's near null space if it has one. Otherwise the rigid-body modes, if there are coordinates and a node has
/// an unknown for each dimension. Otherwise a constant for each unknown of a node. Collective.
multigrid::NearNullSpace near_null_space_of(const VectorSpace& space, Mat matrix, const Coordinates& coordinates);

}  // namespace mxp::petsc
