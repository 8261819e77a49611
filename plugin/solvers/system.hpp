// A linear system as the solvers see it: FP64 vectors in back-end memory, an operator and a preconditioner.
#pragma once

#include <optional>

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "api/vectors.hpp"
#include "parallel/communicator.hpp"

namespace mxp {

class WorkMatrix;

struct Norms {
  Real two = 0;
  Real infinity = 0;
};

/// Where a system's vectors live.
struct VectorSpace {
  Backend& backend;
  Communicator& communicator;
  Size size;  ///< on this rank

  VectorKernels& kernels() const { return *backend.vectors; }
  Buffer<Scalar> make_vector(const char* label) const { return {backend.runtime, size, label}; }
  /// Makes the vector zero at its first use, on all ranks or on none. Collective.
  Scalar* provide(Buffer<Scalar>& vector, const char* label) const;
  void copy(const Scalar* from, Scalar* to) const { backend.runtime.copy(to, from, size * sizeof(Scalar)); }
  Extent extent(Format work) const;
  /// The same on every run. No two ranks get the same part, since a symmetric vector could miss half of the
  /// eigenvectors.
  void fill_with_noise(Output x) const;

  /// Of scale x, over all ranks. They neither overflow nor underflow, and are not finite if an entry is not.
  Norms norms(const Scalar* x, const Scalar* scale = nullptr) const;
};

struct Range {
  Real least = 0;
  Real greatest = 0;
};

/// A matrix in FP64. Vectors do not overlap, and are aligned to at least 8 bytes. Its operations are collective.
class Operator {
 public:
  virtual ~Operator() = default;

  /// y = A x.
  virtual void apply(const Scalar* x, Scalar* y) = 0;
  /// Whether apply() can be part of a Recording.
  virtual bool is_recordable() const { return false; }
  /// False while apply() is the user's own product.
  virtual bool is_copy() const { return true; }
  /// A Krylov method calls this before each product, and multiplies with the result if it is not null. That product
  /// brings its dot product along, and can be skipped.
  virtual WorkMatrix* matrix_for_iteration() { return nullptr; }

  /// Of the row sums of |A|. Empty if the operator has no entries, and then the two functions below do nothing.
  virtual std::optional<Range> row_sums() { return std::nullopt; }
  /// Of some measure of each row's scale, which may cost less than its sum.
  virtual std::optional<Range> row_scales() { return row_sums(); }
  /// y = |A| |x|, which bounds the rounding errors in a residual.
  virtual void magnitudes(const Scalar* /*x*/, Scalar* /*y*/) {}
  /// Both products, in one pass over A where that is possible.
  virtual void apply_with_magnitudes(const Scalar* x, Scalar* y, Scalar* of_magnitudes) {
    apply(x, y);
    magnitudes(x, of_magnitudes);
  }
};

/// Operator::row_sums(), from a product with |A|.
Range find_row_sums(const VectorSpace& space, Operator& a);
/// The reciprocals of the row sums of |A|.
Buffer<Scalar> equilibrate_rows(const VectorSpace& space, Operator& a);

/// Whether an entry of the two products with x differs by more than rounding can explain. The copy has entries.
bool do_products_differ(const VectorSpace& space, Operator& copy, Operator& original, const Scalar* x);

/// M, an approximation to the inverse of A.
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;

  /// z = M r. It need not be exactly linear. A failure leaves z not finite.
  virtual void apply(const Scalar* r, Scalar* z) = 0;
  /// The same for a method that allows M to round its vectors, and an r of moderate size.
  virtual void apply_flexibly(const Scalar* r, Scalar* z) { apply(r, z); }
  /// z = factor M r on FP32 vectors, for an r of moderate size. False if it is not offered.
  virtual bool apply_rounded(const Scalar32* /*r*/, Real /*factor*/, Scalar32* /*z*/) { return false; }
  /// Whether they can be part of a Recording.
  virtual bool is_recordable() const { return false; }
  /// Its entries, if it is a diagonal matrix.
  virtual std::optional<const Scalar*> diagonal() const { return std::nullopt; }
  /// Whether a few applications should gain a digit, as a multigrid cycle's do.
  virtual bool is_strong() const { return false; }
  /// Whether it amplifies the rounding errors of an FP32 operator or FP32 vectors so much that a method should use
  /// none.
  virtual bool needs_fp64() const { return false; }

  /// Rebuilds M in a higher precision. False if there is none left, or the precision was forced.
  virtual bool escalate() { return false; }
  /// How many more iterations are cheaper than escalate(). Empty if there is no higher precision.
  virtual std::optional<int> iteration_limit() const { return std::nullopt; }
};

}  // namespace mxp
