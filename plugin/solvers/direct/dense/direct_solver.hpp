// A dense direct solver: low-precision factors, refined until its answers are those of an FP64 factorization.
#pragma once

#include "solvers/direct/dense/factored_system.hpp"

namespace mxp::dense {

struct BlockSummary {
  int steps = 0;                 ///< the most that a column took
  double relative_residual = 0;  ///< bounds |r| / |b| in the 2-norm, over the columns
};

/// Its operations are collective, and take this rank's rows.
class DirectSolver {
 public:
  /// For matrices of one layout, whose order is positive.
  DirectSolver(RowLayout layout, Method method, const FactorOptions& options);
  DirectSolver(const DirectSolver&) = delete;

  const RowLayout& layout() const { return layout_; }
  Factorization& factorization() { return factorization_; }
  FactoredOperator& matrix(bool transposed) { return matrices_[transposed]; }
  FactoredInverse& inverse(bool transposed) { return inverses_[transposed]; }

  /// x = A^-1 b or A^-T b, to the backward error of FP64 factors. The two do not overlap.
  Failure solve(const Scalar* b, Scalar* x, bool transposed);
  /// The same for column-major blocks, whose columns are refined at once.
  Failure solve(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed);
  const BlockSummary& last_block() const { return last_block_; }
  /// Predicts whether solves will fail, for a caller who cannot report that later. If the format is forced or the
  /// factors look nearly singular, it solves one system.
  Failure probe();

  Report describe() const;

 private:
  struct LastSolve {
    int steps;
    Size columns = 1;
    Size columns_alone = 0;  ///< of a block, those that its steps left unsolved
    Size deflated = 0;
  };

  void summarize(int steps, double relative_residual);
  Size columns_of_block(Size wanted) const;
  Failure solve_block(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed, Size columns_left);

  RowLayout layout_;
  VectorSpace space_;
  Factorization factorization_;
  FactoredOperator matrices_[2];
  FactoredInverse inverses_[2];
  std::optional<LastSolve> last_solve_;
  BlockSummary last_block_;
};

}  // namespace mxp::dense
