// What sparse direct solvers are made of. Every pointer is to back-end memory. api/front_layout.hpp explains the
// fronts.
#pragma once

#include "api/csr.hpp"
#include "api/front_layout.hpp"
#include "api/kernel_family.hpp"

namespace mxp {

/// How the rows of a matrix, or its columns, enter the fronts.
struct Lines {
  const std::int32_t* positions = nullptr;  ///< in the order of elimination
  const Scalar* scales = nullptr;
};

/// Static pivoting: a pivot of LDL^T or LU whose magnitude is below `least` becomes `replacement`.
struct StaticPivoting {
  Real least = 0;
  Real replacement = 0;
  Real zero = 0;  ///< up to this magnitude, it is reported as a zero
};

/// The operations on fronts in the working precision T. Sums are taken in T, in the same order on every run.
template <class T>
class FrontOperations {
 public:
  virtual ~FrontOperations() = default;

  /// Writes the scaled entries of a to panels that were zero. Unless the method is LU, a is symmetric or Hermitian.
  /// `owners` gives the front of each position.
  virtual void place_entries(const Fronts<T>& all, const std::int32_t* owners, const CsrBlock& a, const Lines& rows,
                             const Lines& columns) = 0;
  /// Clears the update matrices, and adds those of the children to the fronts.
  virtual void extend_add(const Fronts<T>& all, const FrontBatch& batch) = 0;
  /// Replaces the diagonal block from pivot `first` on by the inverses of its factors, and clears the rest of its rows
  /// in its strip. Every front of the batch has that pivot.
  virtual void invert_blocks(const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                             PivotReport* report) = 0;
  /// Runs those products of the step that have fewer multiplications than `limit`. Every front has its first pivot.
  virtual void multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) = 0;
  /// to = diag(signs) b, packed and row-major like b.
  virtual void apply_signs(const T* signs, MatrixView<const T> b, T* to) = 0;

  /// solved[position_i] = factor scale_i b_i.
  virtual void load(const Fronts<T>& all, Size size, Real factor, const Lines& lines, const Scalar* b) = 0;
  /// Gathers each front's vector from `solved` and its children, and solves with its lower factor. Can be recorded.
  virtual void solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) = 0;
  /// Gathers each front's vector from its parent, and solves with its upper factor. Can be recorded.
  virtual void solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) = 0;
  /// x_i = factor scale_i (the solution at position_i).
  virtual void store(const Fronts<T>& all, const std::int32_t* owners, Size size, Real factor, const Lines& lines,
                     Scalar* x) = 0;

  virtual KernelFamily family() const = 0;
};

/// What one pass over diag(row_scales) A diag(column_scales) finds.
struct LineSurvey {
  Scalar* diagonal;
  Scalar* row_maxima;     ///< of the magnitudes
  Scalar* column_maxima;  ///< null if they are not wanted
};

/// y = A x and magnitudes = |A| z, where z_j = max(|x_j|, min(least, least_scaled scale_j)). Either may be null.
struct CsrProduct {
  const Scalar* x = nullptr;
  Scalar* y = nullptr;
  Scalar* magnitudes = nullptr;
  Real least = 0;
  Real least_scaled = 0;
  const Scalar* scales = nullptr;
};

/// Of the entries off the diagonal.
struct Mirroring {
  std::int32_t has_unpaired = 0;  ///< an entry has no place in the other triangle
  std::int32_t has_changed = 0;
};

class FrontKernels {
 public:
  virtual ~FrontKernels() = default;

  virtual void survey_lines(const CsrPattern& pattern, const CsrValues& values, const LineSurvey& survey) = 0;
  /// Makes the matrix symmetric or Hermitian from its upper triangle, where the pattern allows. Waits for the result.
  virtual Mirroring mirror_upper_triangle(const CsrPattern& pattern, bool is_hermitian, Scalar* values) = 0;
  /// Whether the matrix is exactly Hermitian. Waits for the result.
  virtual bool is_hermitian(const CsrBlock& a) = 0;
  virtual void multiply(const CsrBlock& a, const CsrProduct& product) = 0;

  /// They throw if specialized kernels were forced and cannot run.
  virtual void make(std::unique_ptr<FrontOperations<Scalar32>>& operations) = 0;
  virtual void make(std::unique_ptr<FrontOperations<Scalar>>& operations) = 0;
};

}  // namespace mxp
