// A factorization, or its transpose, as the operator and the preconditioner that refinement works with.
#pragma once

#include "solvers/direct/dense/factorization.hpp"
#include "solvers/system.hpp"

namespace mxp::dense {

class FactoredOperator final : public Operator {
 public:
  FactoredOperator(const VectorSpace& space, const Factorization& factorization, bool transposed)
      : space_(space), factorization_(factorization), transposed_(transposed) {}

  const VectorSpace& space() const { return space_; }
  Size order() const { return factorization_.layout().order(); }

  void apply(const Scalar* x, Scalar* y) override { apply_with_magnitudes(x, y, nullptr); }
  void magnitudes(const Scalar* x, Scalar* y) override { apply_with_magnitudes(x, nullptr, y); }
  void apply_with_magnitudes(const Scalar* x, Scalar* y, Scalar* of_magnitudes) override;
  std::optional<Range> row_sums() override;

  /// r = b - A x, for column-major blocks.
  void find_residuals(Multiplier& multiplier, MatrixView<const Scalar> b, MatrixView<const Scalar> x,
                      MatrixView<Scalar> r);
  /// y = |A| |x|, likewise.
  void find_magnitudes(Multiplier& multiplier, MatrixView<const Scalar> x, MatrixView<Scalar> y);

 private:
  VectorSpace space_;
  const Factorization& factorization_;
  bool transposed_;
  Range column_sums_;
  int generation_of_column_sums_ = -1;
};

class FactoredInverse final : public Preconditioner {
 public:
  FactoredInverse(const VectorSpace& space, Factorization& factorization, bool transposed)
      : space_(space), factorization_(factorization), transposed_(transposed) {}

  void apply(const Scalar* r, Scalar* z) override;
  bool escalate() override { return factorization_.escalate(); }
  std::optional<int> iteration_limit() const override { return factorization_.iteration_limit(); }

 private:
  VectorSpace space_;
  Factorization& factorization_;
  bool transposed_;
};

}  // namespace mxp::dense
