// Keeps a compressed copy of a PETSc matrix in step with it.
#pragma once

#include <array>

#include "bridge/csr_access.hpp"
#include "bridge/handle.hpp"
#include "solvers/sparse/sparse_operator.hpp"

namespace mxp::bridge {

/// Which matrix, in which state.
struct MatStamp {
  MatStamp() = default;
  explicit MatStamp(Mat matrix);

  PetscObjectId id = -1;
  PetscObjectState state = -1;

  bool operator==(const MatStamp&) const = default;
};

/// Why a matrix cannot be compressed, or null if it can: AIJ, BAIJ, SBAIJ and SELL, with PETSc's own MatMult().
const char* obstacle_to_compression(Mat matrix);

class CompressedMat {
 public:
  explicit CompressedMat(const VectorSpace& space) : space_(space) {}

  /// Brings the exact copy up to date, then calls `also` while the matrix's arrays are open. Collective.
  ///
  /// Changes are found by hashing the arrays, at the cost of about one product. PETSc's state counters miss writes
  /// through a pointer that the application has kept, and a stale copy would vouch for a wrong answer.
  SparseOperator& follow(Mat matrix, bool transposed,
                         const std::function<void(SparseOperator&, const DistributedCsr&)>& also = {});

 private:
  Mat as_aij(Mat matrix, bool transposed);

  VectorSpace space_;
  Owned<Mat> converted_;
  MatStamp converted_from_;
  bool converted_is_transpose_ = false;

  std::unique_ptr<SparseOperator> operator_;
  std::array<std::uint64_t, 5> pattern_hashes_{};
  std::array<std::uint64_t, 2> value_hashes_{};
  std::vector<PetscInt> ghost_columns_;
};

}  // namespace mxp::bridge
