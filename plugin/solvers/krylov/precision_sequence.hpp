// The precisions of a Krylov solve: a rounded operator, and then the exact one in FP64.
#pragma once

#include "solvers/krylov/methods.hpp"

namespace mxp {

struct KrylovChoice {
  const KrylovType& type;
  KrylovSettings settings;
  Size order;      ///< of the whole system
  bool is_forced;  ///< a rounded operator must stay
  /// If given, it makes a rounded system to go on with, after a full cycle of GMRES in FP64 that has gone well.
  std::function<std::unique_ptr<WorkSystem>()> round_at_restart = {};
};

class KrylovPrecisions final : public PrecisionSequence {
 public:
  /// Without a rounded system it starts in FP64. `m` may be null.
  KrylovPrecisions(const KrylovChoice& choice, const VectorSpace& space, Operator& a, Preconditioner* m,
                   std::unique_ptr<WorkSystem> rounded);

  KrylovMethod& inner_solver() override;
  std::optional<int> iteration_limit() const override;
  Report describe() const override;
  bool escalate() override;
  bool change_norm(Norm norm, Preconditioner& m) override;
  bool change_operator(Operator& a) override;

  /// Comes before each solve. The precision, and the method's vectors and recording, stay as they are.
  void start_solve();
  /// Null until a solve has needed it.
  const KrylovMethod* method() const { return method_.get(); }
  bool is_exact() const { return !rounded_; }
  Real condition_estimate() const { return method_ ? method_->condition_estimate() : 0; }
  bool is_too_ill_conditioned_to_round() const { return condition_estimate() > 2 * largest_condition(); }

 private:
  bool can_leave_rounded() const { return rounded_ && !choice_.is_forced; }
  bool leaves_rounded_early() const;
  Real largest_condition() const;

  KrylovChoice choice_;
  VectorSpace space_;
  Operator* a_;
  Preconditioner* m_;
  std::unique_ptr<WorkSystem> rounded_, exact_;
  /// Made at first use, so that a solve that has nothing to do allocates nothing.
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace mxp
