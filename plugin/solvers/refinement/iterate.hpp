// The FP64 side of a solve: x, its true residual, and all that the controller observes of them.
#pragma once

#include <functional>

#include "solvers/refinement/backward_errors.hpp"
#include "solvers/refinement/inner_solver.hpp"

namespace mxp {

/// What a solution must meet besides the user's test.
enum class SecondCriterion {
  none,
  preconditioned_norm,  ///< the same tolerances, for M r
  backward_error,       ///< that of an FP64 factorization; the operator must have entries
};

struct Problem {
  Operator& a;
  /// The user's own product, if `a` is a copy of it. It gives the residual that ends a successful solve.
  Operator* original = nullptr;
  bool is_original_fast =
      false;  ///< about as fast as the copy, so it may as well give a residual that is likely the last

  Norm norm = Norm::unpreconditioned;  ///< the tested one
  SecondCriterion second = SecondCriterion::none;
  Preconditioner* m = nullptr;  ///< of the preconditioned and natural norms; null for the identity
  /// Applied to each correction, so that x keeps the guess's part of the null space. May be empty.
  std::function<void(Scalar*)> remove_null_space;
};

/// Keeps its vectors from one solve to the next. Its operations are collective.
class Iterate {
 public:
  explicit Iterate(const VectorSpace& space);

  /// `b` and `x` stay in use until finish(). Computes the first residual.
  void start(const Problem& problem, const Scalar* b, Scalar* x, bool guess_is_zero);
  /// Adds the inner solver's correction to x. The residual is stale until measure().
  void correct(InnerSolver& inner);
  /// Takes the last correction back. The residual is stale until measure().
  void roll_back() { std::swap(x_, last_x_); }
  void measure();
  /// For when the preconditioner may have changed.
  void forget_preconditioned_residual() { weighted_norm_.reset(); }
  /// Makes measure() use the user's own product for the rest of the solve.
  void use_original() { uses_original_ = problem_->original; }
  /// Leaves the solution in the caller's x.
  void finish();

  /// x with the inner solver's correction so far; null for x itself. Valid until the next call of anything.
  const Scalar* preview(InnerSolver* inner);

  double order() const { return order_; }
  bool is_confirmed() const { return is_confirmed_; }
  Real two_norm() const { return norms_.two; }
  /// Of the residual.
  Real norm(Norm norm);
  Real norm_of_rhs(Norm norm);
  /// For an inner solve to start from.
  Residual residual(Norm norm);
  Real backward_error() const { return backward_error_; }
  Real spread_of_magnitudes() const { return backward_errors_ ? backward_errors_->spread(0) : 1; }
  control::RoundingErrors estimate_rounding_errors();

 private:
  /// Of a scratch vector: M's input and output, |A| |x|, and what is made of rounding errors.
  enum class Use { input, output, magnitudes, errors };

  void add_correction(InnerSolver& inner, Scalar* sum);
  void forget_norms();
  /// Leaves M v in `m_v`.
  Real norm_of(Norm norm, const Scalar* v, Real two_norm, Scalar* m_v);
  std::optional<Residual> residual_above_rounding();
  Real attainable_norm(Norm norm, const Scalar* magnitudes);
  MatrixView<Scalar> as_column(Scalar* vector) const { return {vector, space_.size, 1, 1, space_.size}; }
  Scalar* scratch(Use use);

  VectorSpace space_;
  double order_ = -1;
  const Problem* problem_ = nullptr;
  const Scalar* b_ = nullptr;
  Scalar* callers_x_ = nullptr;
  Scalar* x_ = nullptr;
  Scalar* last_x_ = nullptr;
  Buffer<Scalar> spare_, r_, m_r_, product_;
  std::array<Buffer<Scalar>, 4> scratch_;

  bool uses_original_ = false;
  bool is_confirmed_ = false;
  bool is_x_zero_ = false;
  Norms norms_;
  std::optional<Real> weighted_norm_;  ///< the preconditioned or the natural one; a solve needs at most one of them
  Real reference_ = 0;                 ///< |b|, or for b = 0 the first residual's norm
  std::optional<BackwardErrors> backward_errors_;
  Real backward_error_ = 1;
};

}  // namespace mxp
