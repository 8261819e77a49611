// A sparse direct solver: low-precision factors, refined until its answers are those of an FP64 factorization.
#pragma once

#include <array>

#include "solvers/direct/sparse/factorization.hpp"

namespace mxp::multifrontal {

/// On one rank.
class Solver {
 public:
  /// For matrices of this order, which is positive.
  Solver(Backend& backend, Size order, dense::Method method, const dense::FactorOptions& options, Ordering ordering);
  Solver(const Solver&) = delete;

  /// Copies the matrix, for the next factor().
  void assign(const CsrBlock& a, bool is_declared_hermitian) { factorization_.assign(a, is_declared_hermitian); }
  Failure factor();
  /// x = A^-1 b or A^-T b, to the backward error of FP64 factors. The two do not overlap.
  Failure solve(const Scalar* b, Scalar* x, bool transposed);
  /// Whether FP64 factors have a zero pivot that no pivoting avoids, for a caller who cannot report that in a solve.
  bool is_singular();

  Factorization& factorization() { return factorization_; }
  /// Of all factorizations and solves so far.
  double flops() const { return factorization_.flops() + solve_flops_; }
  Report describe() const;

 private:
  class Inverse;

  bool is_accurate(const Scalar* b, const Scalar* x, bool transposed);
  Buffer<Scalar> make_probe(bool transposed);
  bool passes_probe(bool transposed);
  double cost_of_solve(Format precision) const;
  double cost_of_fp64_factors() const;
  void weigh_refinement();

  Communicator one_rank_;
  VectorSpace space_;
  Factorization factorization_;
  ScaledOperator operators_[2];

  int applications_ = 0;        ///< of the factors, in the last solve
  int low_applications_ = 0;    ///< in the last solve with factors below FP64
  double refinement_cost_ = 0;  ///< what low precision has added to this matrix's solves, or would have
  bool prefers_fp64_ = false;
  std::array<int, 2> accurate_solves_{};  ///< in a row and without refinement, with A and with its transpose
  double solve_flops_ = 0;
  Buffer<Scalar> residual_, weights_;
};

}  // namespace mxp::multifrontal
