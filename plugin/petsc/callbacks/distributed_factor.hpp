// MUMPS or SuperLU_DIST through PETSc, under the plugin's refinement, for factors that do not fit one rank.
#pragma once

#include "petsc/callbacks/operators.hpp"
#include "petsc/mpi/communicator.hpp"
#include "solvers/direct/dense/factorization.hpp"

namespace mxp::petsc {

/// It solves with its own copy of the matrix. All that changes it is collective.
class DistributedFactor {
 public:
  /// Whether this PETSc has one of the packages.
  static bool is_available();

  /// The factors are in FP32 where the package offers that, unless FP64 is forced.
  DistributedFactor(dense::Method method, std::optional<Format> format);

  dense::Failure factor(Mat matrix);
  dense::Failure solve(Vec b, Vec x, bool transposed);
  dense::Failure solve(Mat b, Mat x, bool transposed);
  Report describe() const;

 private:
  class Inverse;

  dense::Failure factor_copy();
  bool escalate();

  dense::Method method_;
  Format format_;
  bool is_forced_;
  Owned<Mat> matrix_, magnitudes_;
  Owned<PC> pc_;
  int steps_ = 0;
};

}  // namespace mxp::petsc
