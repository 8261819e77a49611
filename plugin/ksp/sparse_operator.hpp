// A KSP's sparse matrix in FP64: the user's MatMult() at first, and a compressed copy once that should pay.
#pragma once

#include "petsc/access/compressed_mat.hpp"
#include "petsc/callbacks/operators.hpp"

namespace mxp::ksp {

/// The copy is made when the products so far would have repaid it. However long the solves turn out to be, they then
/// lose at most the time of one conversion. Both products are exact, so the Krylov method goes on undisturbed.
class SparseOperator final : public Operator {
 public:
  SparseOperator(const VectorSpace& space, Mat matrix, Operator& original, petsc::CompressedMat& copies,
                 Size products_before_copy)
      : space_(space), matrix_(matrix), original_(original), copies_(copies), products_left_(products_before_copy) {}

  void apply(const Scalar* x, Scalar* y) override;
  bool is_recordable() const override { return is_copy() && copies_.exact()->is_recordable(); }
  bool is_copy() const override { return copies_.exact(); }
  WorkMatrix* matrix_for_iteration() override;

  /// Without the copy, these are the magnitudes of the diagonal.
  std::optional<Range> row_scales() override;
  /// These two need the copy.
  std::optional<Range> row_sums() override;
  void magnitudes(const Scalar* x, Scalar* y) override;

  bool lacks_memory() const { return lacks_memory_; }

 private:
  void try_to_copy();

  VectorSpace space_;
  Mat matrix_;
  Operator& original_;
  petsc::CompressedMat& copies_;
  Size products_left_;
  bool lacks_memory_ = false;
  std::optional<Range> row_sums_, row_scales_;
};

}  // namespace mxp::ksp
