// How the plugin's KSPs reach the plugin's preconditioners without passing through PCApply().
#pragma once

#include "bridge/placement.hpp"
#include "solvers/system.hpp"

namespace mxp::bridge {

/// What a PC offers after a set-up that succeeded. A KSP asks anew in each solve.
class NativePc {
 public:
  virtual ~NativePc() = default;

  virtual const Placement& placement() const = 0;
  /// M or its transpose, bare: a factorization does no refinement of its own here.
  virtual Preconditioner& preconditioner(bool transposed) = 0;

  /// Whether it is a dense factorization, around which mxpir also applies dsgesv's test.
  virtual bool is_factorization() const { return false; }
  /// A factorization's FP64 operator, if `matrix` is what it factored and has not changed since. Otherwise null.
  virtual Operator* factored_operator(Mat /*matrix*/, bool /*transposed*/) { return nullptr; }
  /// Whether M is diagonal, so that a KSP may fold it into its operator.
  virtual bool is_diagonal() const { return false; }

  /// Bracket a KSP's use of the objects above, so that they may borrow the matrix's arrays in between.
  virtual void begin_solve() {}
  virtual void end_solve() noexcept {}
};

/// Marks a PC, or the factor Mat of a stock PCLU or PCCHOLESKY, as the plugin's. Null takes the mark away.
void set_native_pc(PetscObject owner, NativePc* native);

/// Tells a PC of any type whether a plugin KSP applies it, which then keeps the vectors on the PC's back end.
void set_under_plugin_ksp(PC pc, bool is_under);
bool is_under_plugin_ksp(PC pc);

/// Null for a PC that is not the plugin's. The PC is set up.
NativePc* native_pc_of(PC pc);

}  // namespace mxp::bridge
