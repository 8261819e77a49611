// The scaled system on which a Krylov method iterates.
#pragma once

#include <memory>

#include "api/sparse.hpp"
#include "solvers/krylov/method.hpp"
#include "solvers/system.hpp"

namespace mxp {

/// A matrix on vectors of one work format.
class WorkMatrix {
 public:
  virtual ~WorkMatrix() = default;
  /// The dot product is this rank's part. The addend is null.
  virtual void multiply(const SparseProduct& product) = 0;
  virtual bool is_recordable() const = 0;
};

/// The work matrix is unit R A C, so that its entries suit a narrow format. R and C are diagonal, and null for the
/// identity. Where they are not null, they hold the whole preconditioner.
struct WorkScaling {
  const double* rows = nullptr;
  const double* columns = nullptr;
  double unit = 1;
  bool is_symmetric_diagonal = false;  ///< R = C, not null; ranks without rows cannot tell that from the pointers
  double least = 1, greatest = 1;      ///< of the entries of such an R
};

enum class Side { left, right };

class WorkSystem {
 public:
  /// Low precision. `m` is null if there is no preconditioner, or the scaling holds it.
  WorkSystem(const VectorSpace& space, Format work, WorkMatrix& matrix, WorkScaling scaling, Preconditioner* m,
             Side side);
  /// FP64, on the operator itself.
  WorkSystem(const VectorSpace& space, Operator& a, Preconditioner* m, Side side);

  const VectorSpace& space() const { return space_; }
  const Extent& extent() const { return extent_; }
  const WorkScaling& scaling() const { return scaling_; }
  bool is_exact() const { return exact_ != nullptr; }
  bool is_recordable() const;
  /// An aligned work vector, or several end to end.
  Buffer<std::byte> make_vector(const char* label, Size count = 1) const;
  /// The distance between such vectors, in entries.
  Size stride() const;

  /// Makes a true residual a work vector of norm 1. Returns the factor that add_correction() needs.
  double narrow(const Residual& residual, void* r) const;
  /// sum = x + what the work vector y stands for.
  void add_correction(const double* x, double factor, const void* y, double* sum) const;

  /// *result = this rank's part of x . y.
  void dot_here(const void* x, const void* y, double* result) const;
  /// Includes a preconditioner on the left. The dot product is this rank's part.
  void multiply(const SparseProduct& product);
  /// Whether the method itself must call precondition().
  bool has_preconditioner() const { return m_ && side_ == Side::right; }
  void precondition(const void* r, void* z);
  /// On either side.
  bool calls_preconditioner() const { return m_ != nullptr; }
  bool has_impatient_preconditioner() const { return m_ && m_->patience(); }

 private:
  VectorSpace space_;
  Extent extent_;
  std::unique_ptr<WorkMatrix> exact_;
  WorkMatrix* matrix_;
  WorkScaling scaling_;
  Preconditioner* m_;
  Side side_;
  Buffer<std::byte> product_;  ///< before a preconditioner on the left
  Buffer<double> wide_r_, wide_z_;
};

}  // namespace mxp
