// A direct solver on PETSc's objects, dense or sparse as its matrix is: what the PCs and the MatSolverType have in
// common.
#pragma once

#include "pc/dense_factor.hpp"
#include "pc/sparse_factor.hpp"

namespace mxp::petsc {

class DirectFactor {
 public:
  DirectFactor(dense::Method method, FactorRole role) : method_(method), dense_(method, role), sparse_(method, role) {}

  /// They take effect at the next set-up.
  DirectOptions options;

  dense::Method method() const { return method_; }
  /// `report` is called if a factorization fails when it is repeated in a higher precision, outside solve().
  void on_late_failure(std::function<void(dense::Failure)> report) { dense_.on_late_failure = std::move(report); }
  /// Throws unless the matrix is of a kind that can be factored.
  static void require_supported(Mat matrix);

  dense::Failure set_up(Mat matrix);
  /// For Vecs or dense Mats. After a failure, x is not finite.
  template <class Vectors>
  dense::Failure solve(Vectors b, Vectors x, bool transposed) {
    return is_sparse_ ? sparse_.solve(b, x, transposed) : dense_.solve(b, x, transposed);
  }
  /// Throws if the factors cannot tell it.
  multifrontal::Inertia inertia();
  /// Turns a failure, if it is one, into the error that PETSc's own factorizations raise.
  void raise(dense::Failure failure) const;

  bool is_set_up() const { return is_sparse_ ? sparse_.is_set_up() : dense_.is_set_up(); }
  /// Of the factorization, and not of a solve.
  dense::Failure failure() const { return is_sparse_ ? sparse_.failure() : dense_.failure(); }
  /// Null if the plugin's KSPs are to call PCApply(), as they do for sparse factors.
  PluginPc* plugin_pc() { return !is_sparse_ && dense_.is_ready() ? &dense_ : nullptr; }
  /// Of the matrix and of the factors.
  std::pair<double, double> entries() const {
    return {matrix_entries_, is_sparse_ ? sparse_.entries() : full_entries_};
  }
  Report describe() const { return is_sparse_ ? sparse_.describe() : dense_.describe(); }

 private:
  dense::Method method_;
  DenseFactor dense_;
  SparseFactor sparse_;
  bool is_sparse_ = false;
  double matrix_entries_ = 0, full_entries_ = 0;
};

}  // namespace mxp::petsc
