// A dense direct solver: low-precision factors, refined until its answers are those of an FP64 factorization.
#pragma once

#include "solvers/dense/factored_system.hpp"

namespace mxp::dense {

class DirectSolver {
 public:
  /// For matrices of one order, which is positive.
  DirectSolver(Backend& backend, Size order, Method method, const FactorOptions& options);
  DirectSolver(const DirectSolver&) = delete;

  Factorization& factorization() { return factorization_; }
  FactoredOperator& matrix(bool transposed) { return matrices_[transposed]; }
  FactoredInverse& inverse(bool transposed) { return inverses_[transposed]; }

  /// x = A^-1 b or A^-T b, to dsgesv's test. The two do not overlap.
  Failure solve(const double* b, double* x, bool transposed);
  /// The same for column-major blocks, which are refined together.
  Failure solve(MatrixView<const double> b, MatrixView<double> x, bool transposed);
  /// Foresees whether solves will fail, for a caller who cannot report that later. If the format is forced or the
  /// factors look nearly singular, it solves one system.
  Failure probe();

  /// Lines of a view.
  std::vector<std::string> describe() const;

 private:
  bool leaves_much_of(const double* b, const double* x, double residual_norm, bool transposed);
  Failure solve_together(MatrixView<const double> b, MatrixView<double> x, bool transposed);

  Communicator one_rank_;
  VectorSpace space_;
  Factorization factorization_;
  FactoredOperator matrices_[2];
  FactoredInverse inverses_[2];
  std::string last_solve_;
};

}  // namespace mxp::dense
