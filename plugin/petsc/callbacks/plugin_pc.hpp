// How the plugin's KSPs reach the plugin's preconditioners without passing through PCApply().
#pragma once

#include <utility>

#include "petsc/runtime/placement.hpp"
#include "solvers/system.hpp"

namespace mxp::petsc {

class Gathering;

/// What a PC offers after a set-up that succeeded. A KSP asks anew in each solve.
class PluginPc {
 public:
  virtual ~PluginPc() = default;

  virtual const Placement& placement() const = 0;
  /// M or its transpose, bare: a factorization does no refinement of its own here.
  virtual Preconditioner& preconditioner(bool transposed) = 0;

  /// Whether it is a dense factorization, around which mxpir refines to the backward error of FP64 factors.
  virtual bool is_factorization() const { return false; }
  /// A factorization's FP64 entries, if they are of `matrix` as PETSc's state counter knows it. Otherwise null.
  virtual Operator* factored_operator(Mat /*matrix*/, bool /*transposed*/) { return nullptr; }
  /// Whether that matrix is declared symmetric and stores one triangle. Its MatMult() is then not the system's product.
  virtual bool has_one_triangle() const { return false; }
  /// Whether M is diagonal, so that a KSP may fold it into its operator.
  virtual bool is_diagonal() const { return false; }

  /// False if preconditioner() ignores its argument, and a transposed solve must go through PCApplyTranspose().
  virtual bool has_transpose() const { return true; }
  /// Whether a singular operator's null space stays small in what M returns.
  virtual bool is_bounded() const { return true; }
  /// Of one application, on this rank, unless it logs its own.
  virtual double flops() const { return 0; }

  /// Null if it cannot gather. While that is active, the other functions work only on leaders, inside Group::lead().
  virtual Gathering* gathering() { return nullptr; }
  bool is_gathered();

  /// Bracket a KSP's use of the objects above, so that they may borrow the matrix's arrays in between.
  virtual void begin_solve() {}
  virtual void end_solve() noexcept {}

  /// True if the PC has been neither set up nor applied by anybody else since this user last claimed it. What the user
  /// has kept of it, such as a Recording, is then still valid.
  bool claim(const void* user) { return std::exchange(user_, user) == user; }

 private:
  const void* user_ = nullptr;
};

/// Composes it with a PC, or with the factor Mat of a stock PCLU or PCCHOLESKY. Null removes it.
void set_plugin_pc(PetscObject owner, PluginPc* plugin_pc);

/// Lets the leaders' KSP, whose PC is a shell, find the user's PC there.
void lend_plugin_pc(PC shell, PluginPc* plugin_pc);

/// PCApply() for a PC that needs no refinement. It always computes in FP64: a PC that rounds its vectors is not linear,
/// and a method that is not flexible would then report a convergence that its true residual denies.
void apply_on_backend(PluginPc& plugin_pc, Vec r, Vec z, bool transposed);

/// Tells a PC of any type that a plugin KSP will apply it on the PC's own back end, to vectors in this format.
void set_vectors_of_plugin_ksp(PC pc, std::optional<Format> format);
std::optional<Format> vectors_of_plugin_ksp(PC pc);

/// Null for a PC that is not the plugin's, or is gathered. The PC is set up.
PluginPc* plugin_pc_of(PC pc);
/// The same for a caller that can deal with a gathered one.
PluginPc* any_plugin_pc_of(PC pc);

}  // namespace mxp::petsc
