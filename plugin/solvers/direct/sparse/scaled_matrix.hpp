// The FP64 copy of a sparse matrix that is factored, with the scales that equilibrate it.
#pragma once

#include <optional>

#include "api/fronts.hpp"
#include "solvers/direct/sparse/matching.hpp"
#include "solvers/system.hpp"

namespace mxp::multifrontal {

/// A copy of a matrix in back-end memory.
struct CopiedCsr {
  CopiedCsr() = default;
  CopiedCsr(Runtime& runtime, const HostMatrix& a);

  CsrBlock view() const;

  Buffer<std::int32_t> offsets, columns;
  Buffer<Scalar> values;
};

/// What scaling a matrix has shown.
struct Equilibrium {
  bool has_zero_line = false;
  bool has_weak_diagonal = false;
  bool may_be_definite = false;
};

class ScaledMatrix {
 public:
  /// A symmetric matrix is defined by its upper triangle.
  ScaledMatrix(const VectorSpace& space, bool is_symmetric);

  /// Copies the matrix, and returns whether its pattern is another than the last.
  bool assign(const CsrBlock& a, bool is_declared_hermitian);
  /// Whether the triangle defines a Hermitian matrix: if that was declared, or holds to rounding. It is otherwise
  /// complex symmetric, as in PETSc.
  bool is_hermitian() const { return is_hermitian_; }
  bool is_finite() const;
  bool did_triangles_differ() const { return did_triangles_differ_; }

  // Each of these finds new scales. Those of a matching, which may be of earlier values, are only a start.

  /// Makes the magnitudes on the diagonal 1, symmetrically. If one is zero the scales are of no use.
  Equilibrium scale_diagonal();
  /// Makes the largest magnitude in each row about 1, symmetrically.
  Equilibrium scale_symmetrically(const Matching& start);
  /// Makes the largest magnitude in each row 1, and then in each column.
  Equilibrium scale_rows_and_columns(const Matching* start);

  const VectorSpace& space() const { return space_; }
  /// The transpose is made when it is first asked for.
  CsrBlock entries(bool transposed = false);
  const Scalar* scales(bool of_rows) const { return of_rows ? row_scales_.data() : column_scales_.data(); }
  HostMatrix to_host(bool with_values) const;
  Size stored_entries() const { return a_.values.size(); }

 private:
  struct Surveyed {
    Buffer<Scalar> diagonal, row_maxima, column_maxima;
  };

  void start_from(const Matching* matching);
  Surveyed survey(bool with_columns) const;
  Range range_of(const Buffer<Scalar>& vector) const;
  void divide(const Buffer<Scalar>& scales, const Buffer<Scalar>& divisors) const;

  VectorSpace space_;
  bool is_symmetric_;
  bool is_hermitian_ = false;
  bool did_triangles_differ_ = false;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> fingerprints_;
  CopiedCsr a_, transpose_;
  Buffer<Scalar> row_scales_, column_scales_;
};

/// The matrix or its transpose, as refinement sees it.
///
/// Sparse systems often have solutions that are zero in places, or that decay over hundreds of orders of magnitude. No
/// factorization gives such entries to full relative accuracy. So in |A| |x|, as Arioli, Demmel and Duff propose, an
/// entry of x counts as at least a small fraction of the largest, either as it is or in the equilibrated system.
class ScaledOperator final : public Operator {
 public:
  ScaledOperator(ScaledMatrix& matrix, bool transposed) : matrix_(matrix), transposed_(transposed) {}

  /// After the matrix has changed.
  void forget() { row_sums_.reset(); }

  void apply(const Scalar* x, Scalar* y) override { apply_with_magnitudes(x, y, nullptr); }
  void magnitudes(const Scalar* x, Scalar* y) override { apply_with_magnitudes(x, nullptr, y); }
  void apply_with_magnitudes(const Scalar* x, Scalar* y, Scalar* of_magnitudes) override;
  std::optional<Range> row_sums() override;

 private:
  ScaledMatrix& matrix_;
  bool transposed_;
  std::optional<Range> row_sums_;
};

/// max_i |scale_i x_i|, where a null scale is 1. NaN shows as infinity.
Real largest_of(const VectorSpace& space, const Scalar* x, const Scalar* scale = nullptr);

}  // namespace mxp::multifrontal
