// The restriction and prolongation of a stock PCASM, as matrices.
#pragma once

#include <vector>

#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// Why the subdomains cannot be combined by two such matrices, or null.
const char* obstacle_to_subdomains(PC schwarz);

/// With R and Q from the system's vectors to the subdomains' vectors, laid end to end, PCApply() is Q^T B^-1 R.
class Subdomains {
 public:
  /// Collective, as are the functions that return a Mat.
  explicit Subdomains(PC schwarz);

  /// Whether R and Q are the identity on all ranks.
  bool is_trivial() const { return is_trivial_; }
  /// R, or Q for the transposed PC.
  Owned<Mat> restriction(bool transposed) const { return to_matrix(transposed ? prolonged_ : restricted_); }
  /// Q^T, or R^T for the transposed PC.
  Owned<Mat> prolongation(bool transposed) const;

 private:
  Owned<Mat> to_matrix(const std::vector<PetscInt>& columns) const;

  MPI_Comm comm_;
  PetscInt first_row_ = 0, end_row_ = 0;
  /// For each row of R and of Q, the column of its one entry, or -1.
  std::vector<PetscInt> restricted_, prolonged_;
  bool is_trivial_ = false;
};

}  // namespace mxp::petsc
