// PETSc's own Mat, PC and MatNullSpace, made to act on vectors in back-end memory.
#pragma once

#include "petsc/access/product.hpp"
#include "petsc/runtime/handle.hpp"
#include "solvers/system.hpp"

namespace mxp::petsc {

/// Two Vecs of the application's type, made at first use, through which back-end vectors pass: as their arrays where
/// the type allows it, and otherwise as copies.
class VecRelay {
 public:
  explicit VecRelay(Backend& backend) : backend_(backend) {}

  using Action = std::function<PetscErrorCode(Vec in, Vec out)>;

  /// y = what apply(in, out) leaves in `out`, for in = x.
  void pass(const Scalar* x, Scalar* y, const Action& apply);
  /// The same, where `out` starts as y.
  void update(const Scalar* x, Scalar* y, const Action& apply);
  void remove_null_space(MatNullSpace null_space, Scalar* x);
  void apply_to_ones(Scalar* y, const Action& apply);
  /// Names the Vec whose type the two take, which must live through their next use.
  void follow(Vec model);
  /// Makes the two now, with MatCreateVecs() of a square matrix.
  void follow(Mat model);

 private:
  void make_vectors();

  Backend& backend_;
  Vec model_ = nullptr;
  Owned<Vec> in_, out_;
  bool lends_arrays_ = false;
};

/// The user's MatMult() or MatMultTranspose().
class CallbackOperator final : public Operator {
 public:
  CallbackOperator(const VectorSpace& space, VecRelay& relay, Mat matrix, bool transposed)
      : space_(space),
        relay_(relay),
        matrix_(matrix),
        transposed_(transposed),
        multiply_(current_product_of(matrix, transposed)) {}

  void apply(const Scalar* x, Scalar* y) override;
  bool is_copy() const override { return false; }
  /// These two know the entries of dense matrices alone.
  std::optional<Range> row_sums() override;
  void magnitudes(const Scalar* x, Scalar* y) override;

 private:
  VectorSpace space_;
  VecRelay& relay_;
  Mat matrix_;
  bool transposed_;
  MatProduct multiply_;
  std::optional<Range> row_sums_;
};

class CallbackPreconditioner final : public Preconditioner {
 public:
  CallbackPreconditioner(VecRelay& relay, PC pc, bool transposed) : relay_(relay), pc_(pc), transposed_(transposed) {}

  void apply(const Scalar* r, Scalar* z) override;

 private:
  VecRelay& relay_;
  PC pc_;
  bool transposed_;
};

}  // namespace mxp::petsc
