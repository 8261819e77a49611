// What a KSP keeps from one solve to the next, for one back end and one layout of its vectors.
#pragma once

#include "ksp/configuration.hpp"
#include "petsc/access/compressed_mat.hpp"
#include "petsc/callbacks/operators.hpp"
#include "petsc/mpi/communicator.hpp"
#include "solvers/refinement/outer_iteration.hpp"

namespace mxp::ksp {

struct Workspace {
  Workspace(Backend& backend, KSP ksp, Size size)
      : communicator(petsc::comm_of(ksp)),
        space{backend, communicator, size},
        b(space.make_vector("right-hand side")),
        x(space.make_vector("solution")),
        solver(space),
        relay(backend),
        matrix(space, false),
        transpose(space, true) {}
  Workspace(const Workspace&) = delete;

  petsc::CompressedMat& copies(bool transposed) { return transposed ? transpose : matrix; }

  petsc::MpiCommunicator communicator;
  VectorSpace space;
  /// Copies, since monitors and preconditioners may touch the user's vectors during a solve.
  Buffer<Scalar> b, x;
  OuterIteration solver;
  petsc::VecRelay relay;
  petsc::CompressedMat matrix, transpose;

  Buffer<Scalar> diagonal;
  DiagonalStamp diagonal_stamp;
  bool diagonal_is_definite = false;  ///< finite, real, and all of one sign
};

}  // namespace mxp::ksp
