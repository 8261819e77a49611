// The scaled system on which a Krylov method iterates.
#pragma once

#include <memory>

#include "solvers/operators/work_matrix.hpp"
#include "solvers/refinement/inner_solver.hpp"
#include "solvers/system.hpp"

namespace mxp {

enum class PcSide { left, right };

class WorkSystem {
 public:
  /// Low precision. `m` is null if there is no preconditioner, or the scaling holds it.
  WorkSystem(const VectorSpace& space, Format work, WorkMatrix& matrix, WorkScaling scaling, Preconditioner* m,
             PcSide side);
  /// FP64, on the operator itself.
  WorkSystem(const VectorSpace& space, Operator& a, Preconditioner* m, PcSide side);

  const VectorSpace& space() const { return space_; }
  const Extent& extent() const { return extent_; }
  const WorkScaling& scaling() const { return scaling_; }
  bool is_exact() const { return exact_ != nullptr; }
  bool is_recordable() const;
  /// Whether a step that is queued past a halt costs little. The product then does nothing, but M does not know of it.
  bool can_skip_steps() const;
  /// An aligned work vector, or several end to end.
  Buffer<std::byte> make_vector(const char* label, Size count = 1) const;
  /// What turns the 2-norm of a work residual into this norm. Empty unless the scaling holds a symmetric M.
  Buffer<std::byte> make_norm_weights(Norm norm) const;
  /// M as a work vector. Empty unless the system is exact, and M is a diagonal of one sign and of moderate range.
  Buffer<std::byte> copy_diagonal() const;
  /// The distance between the vectors of make_vector(), in entries.
  Size stride() const;

  /// Makes a true residual a work vector of norm 1. Returns the factor that add_correction() needs.
  Real narrow(const Residual& residual, void* r) const;
  /// Spares the next call of precondition(), whose argument must be that work vector. Returns whether it does.
  bool reuse_preconditioned(const Residual& residual);
  /// sum = x + what the work vector y stands for.
  void add_correction(const Scalar* x, Real factor, const void* y, Scalar* sum) const;

  /// *result = this rank's part of x^H y, or of x^T y.
  void dot_here(const void* x, const void* y, Scalar* result, bool conjugates = true) const;
  /// Includes a preconditioner on the left. The dot product is this rank's part.
  void multiply(const SparseProduct& product);
  /// The same without a preconditioner, and *squares = |y|^2.
  void multiply_with_squares(SparseProduct product, Scalar* squares);
  /// Whether the method itself must call precondition().
  bool has_preconditioner() const { return m_ && side_ == PcSide::right; }
  void precondition(const void* r, void* z);
  bool has_iteration_limit() const { return m_ && m_->iteration_limit(); }

 private:
  VectorSpace space_;
  Extent extent_;
  std::unique_ptr<WorkMatrix> exact_;
  WorkMatrix* matrix_;
  WorkScaling scaling_;
  Preconditioner* m_;
  PcSide side_;
  Buffer<std::byte> product_;  ///< before a preconditioner on the left
  const Scalar* known_m_r_ = nullptr;
  Real known_factor_ = 1;
  Buffer<Scalar> wide_r_, wide_z_;
};

}  // namespace mxp
