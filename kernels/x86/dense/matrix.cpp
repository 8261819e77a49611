// Passes over the FP64 matrix.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "formats/integers.hpp"
#include "x86/dense/blas.hpp"
#include "x86/dense/columns.hpp"
#include "x86/dense/dense.hpp"
#include "x86/vectorized.hpp"

namespace mxp::x86 {
namespace {

/// Adds rows [first, last) of some columns to the survey.
template <int Columns>
void fold(const Scalar* columns, Size stride, Size first, Size last, double* __restrict largest,
          double* __restrict sums) {
  for (Size i = first; i < last; ++i) {
    double most = largest[i], sum = sums[i];
    for (int k = 0; k < Columns; ++k) {
      const double size = abs(columns[k * stride + i]);
      most = size > most ? size : most;
      sum += size;
    }
    largest[i] = most;
    sums[i] = sum;
  }
}

void fold_columns(MatrixView<const Scalar> a, Size first_row, double* largest, double* sums) {
  constexpr int batch = 8;
  const Size stride = a.column_stride;
  const auto row_of = [&](Size column) { return std::clamp<Size>(column - first_row, 0, a.rows); };
  for (Size first = 0; first < a.columns; first += batch) {
    const bool is_whole = first + batch <= a.columns;
    const Size top = is_whole ? row_of(first) : 0, bottom = is_whole ? row_of(first + batch) : a.rows;
    if (is_whole) {
      fold<batch>(a.data + first * stride, stride, 0, top, largest, sums);
      fold<batch>(a.data + first * stride, stride, bottom, a.rows, largest, sums);
    }
    for (Size j = first; j < std::min(first + batch, a.columns); ++j) {
      fold<1>(a.data + j * stride, stride, top, row_of(j), largest, sums);
      fold<1>(a.data + j * stride, stride, row_of(j + 1), bottom, largest, sums);
    }
  }
}

/// Compares the triangles tile by tile, and folds each tile that agrees into its own rows and its mirror image's. So a
/// symmetric matrix is read once. False at the first difference.
class SymmetricSurvey {
 public:
  SymmetricSurvey(MatrixView<const Scalar> a, const RowSurvey& survey) : a_(a), survey_(survey) {}

  bool run() {
    for (Size i = 0; survey_.conjugates && i < a_.rows; ++i) {
      if (imaginary_part(a_.data[i + i * a_.column_stride]) != 0) return false;
    }
    for (Size left = 0; left < a_.columns; left += side) {
      for (Size top = left; top < a_.rows; top += side) {
        const Size rows = std::min(side, a_.rows - top), columns = std::min(side, a_.columns - left);
        turn(a_.block(left, top, columns, rows));
        for (Size j = 0; j < columns; ++j) {
          if (!fold_column(left + j, std::max(top, left + j + 1), top + rows, &image_[j * stride] - top)) return false;
        }
      }
    }
    return true;
  }

 private:
  static constexpr Size side = 512 / scalar_parts, stride = side + 8;

  /// Reads a few columns at a time, so that it writes whole cache lines.
  void turn(MatrixView<const Scalar> tile) {
    for (Size first = 0; first < tile.columns; first += 8) {
      const Scalar* const columns = tile.data + first * tile.column_stride;
      const auto copy = [&](Size count) {
        for (Size i = 0; i < tile.rows; ++i) {
          for (Size k = 0; k < count; ++k) image_[i * stride + first + k] = columns[i + k * tile.column_stride];
        }
      };
      first + 8 <= tile.columns ? copy(8) : copy(tile.columns - first);
    }
  }

  bool fold_column(Size j, Size first, Size last, const Scalar* image) {
    const Scalar* const column = a_.data + j * a_.column_stride;
    double* __restrict const largest = survey_.largest, * __restrict const sums = survey_.sum;
    double most = largest[j], sum = 0, differences = 0;
#pragma omp simd reduction(+ : sum, differences) reduction(max : most)
    for (Size i = first; i < last; ++i) {
      const double size = abs(column[i]);
      differences += column[i] != conjugate_if(survey_.conjugates, image[i]) ? 1.0 : 0.0;
      largest[i] = size > largest[i] ? size : largest[i];
      most = size > most ? size : most;
      sums[i] += size;
      sum += size;
    }
    largest[j] = most;
    sums[j] += sum;
    return differences == 0;
  }

  MatrixView<const Scalar> a_;
  RowSurvey survey_;
  std::vector<Scalar> image_ = std::vector<Scalar>(std::min(side, a_.rows) * stride);
};

/// Adds what some columns of the lower triangle, and their mirror images, give to y = f(A) f(x).
template <int Columns, class Function>
void add_both_triangles(MatrixView<const Scalar> a, Size first, const Scalar* x, Scalar* __restrict y, Function f) {
  const Scalar* const c = a.data + first * a.column_stride;
  const Size stride = a.column_stride;
  using Value = decltype(f(Scalar{}));
  Value weights[4] = {}, s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int k = 0; k < Columns; ++k) {
    weights[k] = f(x[first + k]);
    for (Size i = first; i < first + Columns; ++i) y[i] += f(c[k * stride + i]) * weights[k];
  }
#if !MXP_COMPLEX
#pragma omp simd reduction(+ : s0, s1, s2, s3)
#endif

  for (Size i = first + Columns; i < a.rows; ++i) {
    const auto entry = [&](int k) { return k < Columns ? f(c[k * stride + i]) : 0; };
    const Value a0 = entry(0), a1 = entry(1), a2 = entry(2), a3 = entry(3), own = f(x[i]);
    y[i] += a0 * weights[0] + a1 * weights[1] + a2 * weights[2] + a3 * weights[3];
    s0 += conjugate(a0) * own;
    s1 += conjugate(a1) * own;
    s2 += conjugate(a2) * own;
    s3 += conjugate(a3) * own;
  }
  const Value sums[] = {s0, s1, s2, s3};
  for (int k = 0; k < Columns; ++k) y[first + k] += sums[k];
}

template <int Columns>
void multiply_both_triangles(MatrixView<const Scalar> a, Size first, const DenseProduct& product) {
  const auto& [x, y, magnitudes, is_hermitian] = product;
  if (y) add_both_triangles<Columns>(a, first, x, y, [](Scalar value) { return value; });
  if (magnitudes) add_both_triangles<Columns>(a, first, x, magnitudes, [](Scalar value) { return abs(value); });
}

/// Adds what some columns give to |A| |x|.
template <int Columns>
void add_magnitudes(const Scalar* columns, Size stride, Size rows, const Scalar* x, Real* __restrict sums) {
  Real weights[Columns];
  for (int k = 0; k < Columns; ++k) weights[k] = abs(x[k]);
#pragma omp simd
  for (Size i = 0; i < rows; ++i) {
    MXP_UNROLL
    for (int k = 0; k < Columns; ++k) sums[i] += abs(columns[k * stride + i]) * weights[k];
  }
}

/// y = A x, where add(slab, first column, sums) adds the product of some columns. The rounding error of one long sum
/// would limit the accuracy of refinement.
template <class Add>
void sum_in_slabs(MatrixView<const Scalar> a, Scalar* y, const Add& add) {
  const Size width = round_up(a.columns / 16 + 1, Size{32});
  std::vector<Scalar> sums(a.rows);
  std::fill_n(y, a.rows, 0.0);
  for (Size first = 0; first < a.columns; first += width) {
    add(a.block(0, first, a.rows, std::min(width, a.columns - first)), first, sums.data());
    for (Size i = 0; i < a.rows; ++i) y[i] += std::exchange(sums[i], 0.0);
  }
}

}  // namespace

void multiply_with_magnitudes(VectorUnit unit, MatrixView<const Scalar> a, const DenseProduct& product) {
  std::vector<Real> magnitudes(a.rows);
  const auto add = [&](MatrixView<const Scalar> slab, Size first, Scalar* sums) {
    vectorized(unit, [&] {
      for (Size j = 0, count = 0; j < slab.columns; j += count) {
        count = j + 4 <= slab.columns ? 4 : 1;
        const MatrixView<const Scalar> part = slab.block(0, j, a.rows, count);
        const Scalar* const x = product.x + first + j;
        count == 4 ? add_magnitudes<4>(part.data, a.column_stride, a.rows, x, magnitudes.data())
                   : add_magnitudes<1>(part.data, a.column_stride, a.rows, x, magnitudes.data());
        if (sums) add_columns<Scalar>(1, part, x, sums);
      }
    });
  };
  product.y ? sum_in_slabs(a, product.y, add) : add(a, 0, nullptr);
  std::copy(magnitudes.begin(), magnitudes.end(), product.magnitudes);
}

void multiply_hermitian(VectorUnit unit, MatrixView<const Scalar> a, const DenseProduct& product) {
  for (Scalar* result : {product.y, product.magnitudes}) std::fill_n(result, result ? a.rows : 0, 0.0);
  vectorized(unit, [=] {
    Size first = 0;
    for (; first + 4 <= a.columns; first += 4) multiply_both_triangles<4>(a, first, product);
    for (; first < a.columns; ++first) multiply_both_triangles<1>(a, first, product);
  });
}

void survey_rows(VectorUnit unit, MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) {
  for (Size i = 0; i < a.rows; ++i) survey.diagonal[i] = signed_abs(a.data[i + (first_row + i) * a.column_stride]);
  const auto clear = [&] {
    for (double* results : {survey.largest, survey.sum}) std::fill_n(results, a.rows, 0.0);
  };
  clear();
  if (survey.asymmetry) {
    std::fill_n(survey.asymmetry, a.rows, 0.0);
    if (vectorized(unit, [&] { return SymmetricSurvey(a, survey).run(); })) return;
    survey.asymmetry[0] = 1;
    clear();
  }
  vectorized(unit, [=] { fold_columns(a, first_row, survey.largest, survey.sum); });
}

void multiply_dense(BlasLookup find_blas, MatrixView<const Scalar> a, const DenseProduct& product) {
  static const DenseBlas<Scalar> blas(find_blas);
  const auto add = [&](MatrixView<const Scalar> slab, Size first, Scalar* sums) {
    blas.multiply(1, slab, product.x + first, 1, sums);
  };
  if (a.row_stride == 1) return sum_in_slabs(a, product.y, add);
  std::fill_n(product.y, a.rows, 0.0);
  add(a, 0, product.y);  // the lanes of a dot product have short sums already
}

}  // namespace mxp::x86
