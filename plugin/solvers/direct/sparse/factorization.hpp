// A sparse matrix with its factors, and the way to more accurate ones.
#pragma once

#include <string>

#include "solvers/direct/dense/factorization.hpp"
#include "solvers/direct/sparse/factors.hpp"

namespace mxp::multifrontal {

using dense::Failure;

class Factorization {
 public:
  /// On one rank, for matrices of the space's order, which is positive.
  Factorization(const VectorSpace& space, dense::Method method, const dense::FactorOptions& options, Ordering ordering);

  /// Copies the matrix. The analysis is kept while the pattern stays.
  void assign(const CsrBlock& a, bool is_declared_hermitian);
  /// Throws before it allocates factors that do not fit.
  Failure factor(bool starts_in_fp64);

  /// Factors again in FP64, or else with a new matching, or else with other pivots. False if nothing is left, or it
  /// fails.
  bool escalate(bool must_stay_symmetric = false);
  /// Factors again in FP64, since that is cheaper for the solves to come. False if it is forced or does not fit.
  bool move_to_fp64();
  /// Returns from LU to LDL^T.
  void restore_symmetry();

  /// Null after a failure.
  Factors* factors() const { return failure_ == Failure::none ? factors_.get() : nullptr; }
  Failure failure() const { return failure_; }
  FrontMethod method() const { return method_; }
  const PivotReport& pivots() const { return pivots_; }
  /// Whether the last factorization was refused for its predicted size.
  bool exceeds_memory() const { return exceeds_memory_; }
  bool is_forced() const { return options_.format.has_value(); }
  bool is_in_fp64() const { return format_ == Format::fp64; }
  ScaledMatrix& matrix() { return matrix_; }
  const ScaledMatrix& matrix() const { return matrix_; }
  /// Of all factorizations so far.
  double flops() const { return flops_; }

  Report describe() const;

 private:
  /// What is tried in turn where the diagonal is weak.
  enum class Pivoting {
    symmetric,           ///< 2 x 2 pivots, if the matrix is nearly symmetric
    unsymmetric,         ///< the matched entries move to the diagonal
    large_replacements,  ///< as in Factors::factor()
  };

  Format first_format(bool starts_in_fp64);
  bool choose_method_and_scales();
  bool find_matching();
  void forget_analysis();
  FactorLayout plan_layout(Format precision) const;
  Size available_bytes() const;
  bool does_fp64_fit() const;
  bool step_up(const char* cause, bool must_stay_symmetric);
  Failure factor_from_here(bool must_stay_symmetric);
  void provide_factors();

  Backend& backend_;
  bool is_symmetric_;
  dense::FactorOptions options_;
  Ordering ordering_;
  ScaledMatrix matrix_;

  // These last as long as the pattern.
  FrontMethod method_;
  std::optional<Matching> matching_;
  Indices partners_;
  Pivoting pivoting_ = Pivoting::symmetric;
  std::optional<Structure> structure_;
  int analyses_ = 0;

  bool is_matching_current_ = false;  ///< or else it is of earlier values
  bool was_indefinite_ = false;
  bool exceeds_memory_ = false;
  int matrices_left_in_fp64_ = 0;
  Format format_ = Format::fp32, first_format_ = Format::fp32;
  const char* chosen_by_ = "";
  const char* escalated_by_ = "";
  int escalations_ = 0;
  std::unique_ptr<Factors> factors_;
  PivotReport pivots_;
  Failure failure_ = Failure::unfinished;
  double flops_ = 0;
};

}  // namespace mxp::multifrontal
