// What dense factorizations are made of, besides products. Every pointer is to back-end memory.
//
// A column-major FP64 matrix A is factored through its working copy W = (R A C)^T, which is row-major. So the copy
// needs no transposition, and an interchange of two rows of W moves contiguous memory. R and C are diagonal matrices
// of powers of two, which are given by their exponents.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "api/kernel_family.hpp"
#include "api/products.hpp"
#include "formats/bits.hpp"
#include "formats/scalar.hpp"

namespace mxp {

/// One triangle of a square block. The entries on the other side are never used.
template <class T>
struct Triangle {
  MatrixView<const T> entries;
  bool lower = true;
  bool unit_diagonal = false;

  Size order() const { return entries.rows; }
  Triangle transposed() const { return {entries.transposed(), !lower, unit_diagonal}; }
  Triangle diagonal_block(Size first, Size size) const {
    return {entries.block(first, first, size, size), lower, unit_diagonal};
  }
};

/// The inverses of a row-major triangle's diagonal blocks, as DenseKernels::invert_diagonal_blocks() leaves them. They
/// serve its transpose too.
template <class T>
struct DiagonalInverses {
  const T* entries = nullptr;  ///< null for none
  Size width = 0;
};

/// What the panels of one factorization report. It starts as zeros.
struct PanelReport {
  /// Nonzero once a pivot was zero, subnormal or not finite, or, in a Cholesky factorization, negative.
  std::int32_t broke_down = 0;
  /// The panels whose speculation held.
  std::int32_t unpivoted = 0;
};

enum class Pivoting {
  partial,
  speculative,  ///< a panel gets the same factors, sooner if no rows need to be interchanged and later otherwise
};

/// Of the power of two that brings a row's largest magnitude into [1/2, 1), as far as that is a normal number. On both
/// sides of a symmetric matrix, it brings a diagonal entry into [1/2, 2).
MXP_INLINE int equilibrating_exponent(double size, bool on_both_sides) {
  const int biased = static_cast<int>(bits_of(size) >> 52 & 0x7ff), exponent = (biased < 2044 ? biased : 2044) - 1022;
  return -(on_both_sides ? exponent >> 1 : exponent);
}

/// A column of R A with such an entry is not scaled.
inline constexpr float large_entry = 0.0625F;
/// The columns that are sampled, with the diagonal, to guess the scales of the rows before the survey. The first and
/// the last are among them.
inline constexpr Size sampled_columns = 32;
MXP_INLINE Size sampled_column(Size k, Size columns) { return k * (columns - 1) / (sampled_columns - 1); }

/// How a working copy is made.
struct Narrowing {
  const std::int32_t* row_exponents = nullptr;  ///< of R, within +-1022
  std::int32_t* column_exponents = nullptr;     ///< of C
  /// If so, C is given and only W's upper triangle is copied, with zeros in a band below it. Otherwise C is found: it
  /// brings the largest entry of each column of R A near 1, and is the identity where that is a large_entry.
  bool symmetric = false;
  double shift = 0;             ///< added to W's diagonal
  bool has_early_copy = false;  ///< R A is in W already, so only the rest and the columns that C scales are written
};

/// How vectors enter and leave a working copy's scaling and order.
struct Transfer {
  const std::int32_t* exponents = nullptr;  ///< of R or C
  const std::int32_t* order = nullptr;      ///< working entry i is the vector's entry order[i]; null for i
  std::int32_t* norm_exponents = nullptr;   ///< one for each vector, which keeps its working entries in range
};

/// Moves data between FP64 and the working precision T. Working arrays are row-major, and may be padded.
template <class T>
class Conversions {
 public:
  virtual ~Conversions() = default;

  /// W = (R A C)^T, padded with the identity. Reads A once.
  virtual void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing, MatrixView<T> w) = 0;
  /// w_ik = 2^(exponents_p - norm_exponents_k) b_pk for p = order_i, padded with zeros. Sets norm_exponents so that
  /// each column's largest entry is near 1.
  virtual void gather(MatrixView<const Scalar> b, const Transfer& transfer, MatrixView<T> w) = 0;
  /// x_pk = 2^(exponents_p + norm_exponents_k) w_ik for p = order_i.
  virtual void scatter(MatrixView<const T> w, const Transfer& transfer, MatrixView<Scalar> x) = 0;
};

/// A part of the device that works while panels are factored on the rest.
struct SideStream {
  Stream stream;
  int multiprocessors = 0;  ///< 0 for no such part
};

/// Operations on blocks of a row-major matrix, computed in T. They know nothing of the matrix around the block.
template <class T>
class BlockOperations {
 public:
  virtual ~BlockOperations() = default;

  /// The matrix's order must be a multiple of this, and its rows must start at multiples of 128 bytes.
  virtual Size granule() const = 0;
  /// The largest order of a block. It equals a granule that is not 1.
  virtual Size block_width() const = 0;
  /// The most columns of a panel of so many rows: the block width, or a half or a quarter of it.
  virtual Size panel_width(Size /*rows*/) const { return block_width(); }

  /// P panel = L U in place, for a tall panel. P interchanges rows j and j + pivots[j], for j = 0, 1, ...
  /// Entries are compared by sum_of_parts(), to 11 bits or more. So no real multiplier exceeds 1.001, and no complex
  /// one 1.42.
  virtual void factor_panel(MatrixView<T> panel, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) = 0;
  /// Applies the interchanges of one panel of `width` columns to two blocks of its rows, either of which may be empty.
  virtual void interchange(const std::int32_t* pivots, Size width, MatrixView<T> left, MatrixView<T> right) = 0;
  /// block = U^H U, from the upper triangle. U takes its place, and U^H that of the lower one.
  virtual void factor_definite(MatrixView<T> block, PanelReport* report) = 0;
  /// b = t^-1 b by substitution, for a block t and any number of columns.
  virtual void solve_block(const Triangle<T>& t, MatrixView<T> b) = 0;
  /// x = t^-1 x by substitution, for a whole factor t, which is read once. A GPU may use inverses that are given.
  virtual void solve_vector(const Triangle<T>& t, T* x, DiagonalInverses<T> inverses = {}) = 0;

  /// Confines panels of up to so many rows to a part of the device, until the next call. 0 rows give them all of it.
  virtual SideStream split_device(Size /*rows*/) { return {}; }
  /// What a panel of so many rows leaves idle in any case, if that is most of the device.
  virtual SideStream idle_beside_panel(Size /*rows*/) const { return {}; }

  virtual KernelFamily family() const = 0;
  /// The kernels, with the guard's reason.
  virtual std::string describe() const = 0;
};

/// Products with a dense matrix, summed in FP64 and in the same order on every run. One of the results may be null.
struct DenseProduct {
  const Scalar* x = nullptr;
  Scalar* y = nullptr;           ///< A x
  Scalar* magnitudes = nullptr;  ///< |A| |x|
  bool is_hermitian = false;     ///< A is known to be exactly so, and one triangle may be all that is read
};

/// The entries of a working copy, written during the survey of a whole matrix, and so before its scales are known. A
/// symmetric copy takes them from the diagonal. Any other takes a row's from its diagonal entry and a few more.
struct EarlyCopy {
  MatrixView<Scalar32> w;  ///< empty for none
  bool symmetric = false;  ///< as in Narrowing
  Real* sizes = nullptr;   ///< receives each row's argument of equilibrating_exponent()
};

/// Where a survey leaves its results, with an entry for each row i. A NaN shows in `diagonal` or in `sum`.
struct RowSurvey {
  /// Over all rows, the asymmetries of a symmetric matrix sum to a multiple of this. Those of another matrix do so
  /// with a probability of about its reciprocal.
  static constexpr std::uint64_t modulus = std::uint64_t{1} << 52;

  Real* diagonal;             ///< signed_abs(a_ii)
  Real* largest;              ///< of the |a_ij| with j != i
  Real* sum;                  ///< of the same
  Real* asymmetry = nullptr;  ///< the sum of sign(j - i) hash(a_ij, {i, j}), an integer below the modulus; optional
  bool conjugates = true;     ///< the asymmetry compares A with A^H, and otherwise with A^T
  Real* squares = nullptr;    ///< the sum of the |a_ij|^2 with j != i, which may overflow or underflow; optional
  EarlyCopy copy;
};

/// Of the real and imaginary parts of a block's entries. A NaN shows in `squares`.
struct BlockNorms {
  double largest = 0;
  double squares = 0;  ///< their sum
};

/// A square row-major block that is factored in place without pivoting. Its order is a multiple of the granule.
struct UnpivotedBlock {
  MatrixView<Scalar32> entries;
  bool is_definite = false;            ///< for Cholesky, as by BlockOperations::factor_definite()
  float largest_multiplier = 0;        ///< that LU accepts, in either part
  std::int32_t* has_failed = nullptr;  ///< becomes nonzero if one is larger, or if a pivot breaks down
  /// As in DenseKernels::invert_diagonal_blocks(). It divides the order, or is 0 for no inverses.
  Size inverted_width = 0;
  Scalar32* inverses_of_lower = nullptr;  ///< of L, which for Cholesky is U^H
  Scalar32* inverses_of_upper = nullptr;  ///< of U^T, for LU alone
};

/// The kernels of one working precision.
template <class T>
struct WorkingKernels {
  std::unique_ptr<Conversions<T>> conversions;
  std::unique_ptr<BlockOperations<T>> blocks;
};

class DenseKernels {
 public:
  virtual ~DenseKernels() = default;

  /// For some rows of a column-major A, from `first_row` on. Reads them once.
  virtual void survey_rows(MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) = 0;
  /// For a column-major A or its transposed view, which is not empty. Reads A at most once for each result.
  virtual void multiply(MatrixView<const Scalar> a, const DenseProduct& product) = 0;
  /// norms_k = max_i weights_ik |block_ik|, or infinity where there is a NaN. Both are column-major. Null weights are
  /// ones, and weights with a column stride of 0 serve every column.
  virtual void column_norms(MatrixView<const Scalar> block, MatrixView<const Scalar> weights, Real* norms) = 0;

  /// Of a row-major block that is not empty. The result is the same on every run.
  virtual void find_norms(MatrixView<const Scalar32> block, BlockNorms* norms) = 0;
  /// Inverts the diagonal blocks of t by substitution. The inverse of the block that starts in row i is written in full
  /// from inverses + i * width on, with rows of `width` entries. The width and t's order are multiples of the granule.
  virtual void invert_diagonal_blocks(const Triangle<Scalar32>& t, Size width, Scalar32* inverses) = 0;
  /// Factors a block, and inverts the diagonal blocks of its factors.
  virtual void factor_and_invert(const UnpivotedBlock& block) = 0;

  /// For matrices up to the order. Throws if specialized kernels were forced and cannot run.
  virtual void make(Size order, WorkingKernels<Scalar32>& kernels) = 0;
  virtual void make(Size order, WorkingKernels<Scalar>& kernels) = 0;
};

}  // namespace mxp
