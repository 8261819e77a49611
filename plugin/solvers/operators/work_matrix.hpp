// What a Krylov method multiplies with.
#pragma once

#include "api/sparse.hpp"

namespace mxp {

/// A matrix on vectors of one work format.
class WorkMatrix {
 public:
  virtual ~WorkMatrix() = default;
  /// The dot product is this rank's part. The addend is null.
  virtual void multiply(const SparseProduct& product) = 0;
  virtual bool sums_squares() const { return false; }
  virtual bool is_recordable() const = 0;
};

/// The work matrix is unit R A C, so that its entries suit a narrow format. R and C are diagonal, and null for the
/// identity. Where they are not null, they hold the whole preconditioner.
struct WorkScaling {
  const Scalar* rows = nullptr;
  const Scalar* columns = nullptr;
  double unit = 1;
  bool is_symmetric_diagonal = false;  ///< R = C, not null; ranks without rows cannot tell that from the pointers
  double least = 1, greatest = 1;      ///< of the entries of such an R
};

}  // namespace mxp
