// Ways to tell that a matrix has changed.
#pragma once

#include "bridge/handle.hpp"

namespace mxp::bridge {

/// Which matrix, in which state.
struct MatStamp {
  MatStamp() = default;
  explicit MatStamp(Mat matrix);

  PetscObjectId id = -1;
  PetscObjectState state = -1;

  bool operator==(const MatStamp&) const = default;
};

/// Also sees what PETSc's state counter misses, such as a write through a kept pointer or to a block of the matrix, by
/// keeping the product with a fixed vector.
class MatWitness {
 public:
  /// Since the last call, which may have been for another matrix. Collective.
  bool has_changed(Mat matrix);

 private:
  MatStamp stamp_;
  Owned<Vec> probe_, product_, last_product_;
};

}  // namespace mxp::bridge
