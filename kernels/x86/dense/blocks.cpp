// Plain loops that the compiler vectorizes for each instruction set, and BLAS for what it expresses, if it is fast.
#include <algorithm>
#include <cmath>
#include <vector>

#include "formats/bits.hpp"
#include "formats/pivot.hpp"
#include "x86/dense/blas.hpp"
#include "x86/dense/columns.hpp"
#include "x86/dense/dense.hpp"
#include "x86/vectorized.hpp"

namespace mxp::x86 {
namespace {

constexpr Size block_order = 32;

/// Entries that are summed in registers together: four AVX-512 vectors.
template <class T>
constexpr Size run = 256 / sizeof(T);

/// y -= sum over k < count of weights[k] * lines[k], for `length` entries. Lines are `stride` apart.
template <class T>
void subtract_lines(T* y, const T* lines, Size stride, const T* weights, Size count, Size length) {
  Size i = 0;
  if constexpr (parts_of<T> == 2) {
    // The products with the two parts of the weights are summed apart, as real ones.
    for (constexpr Size half = run<T> / 2; i + half <= length; i += half) {
      RealOf<T> of_real[2 * half] = {}, of_imaginary[2 * half] = {};
      for (Size k = 0; k < count; ++k) {
        const RealOf<T>* const parts = parts_at(lines + k * stride + i);
#pragma omp simd
        for (Size r = 0; r < 2 * half; ++r)
          of_real[r] += weights[k].re * parts[r], of_imaginary[r] += weights[k].im * parts[r];
      }
      for (Size r = 0; r < half; ++r)
        y[i + r] -= T(of_real[2 * r] - of_imaginary[2 * r + 1], of_real[2 * r + 1] + of_imaginary[2 * r]);
    }
  }
  for (; parts_of<T> == 1 && i + run<T> <= length; i += run<T>) {
    T sums[run<T>];
    for (Size r = 0; r < run<T>; ++r) sums[r] = y[i + r];
    for (Size k = 0; k < count; ++k) {
#pragma GCC unroll 64
      for (Size r = 0; r < run<T>; ++r) sums[r] -= weights[k] * lines[k * stride + i + r];
    }
    for (Size r = 0; r < run<T>; ++r) y[i + r] = sums[r];
  }
  for (Size k = 0; k < count; ++k) {
    for (Size r = i; r < length; ++r) y[r] -= weights[k] * lines[k * stride + r];
  }
}

/// The first of the largest, where NaN is larger than any number. Magnitudes are compared as integers, which
/// vectorizes.
template <class T>
Size find_largest(const T* x, Size length) {
  const auto size = [x](Size i) { return bits_of(sum_of_parts(x[i])); };
  const auto largest_in = [&](Size first, Size last) {
    decltype(size(0)) largest = 0;
    for (Size i = first; i < last; ++i) largest = std::max(largest, size(i));
    return largest;
  };
  const auto largest = largest_in(0, length);
  Size i = 0;
  while (i + run<T> < length && largest_in(i, i + run<T>) != largest) i += run<T>;
  while (size(i) != largest) ++i;
  return i;
}

/// Left-looking, on a column-major panel. Returns whether all pivots were usable.
template <class T>
bool factor_columns(T* a, Size rows, Size columns, Size stride, std::int32_t* pivots) {
  bool are_usable = true;
  for (Size j = 0; j < columns; ++j) {
    T* const column = a + j * stride;
    for (Size k = 0; k < j; ++k) {
      for (Size i = k + 1; i < j; ++i) column[i] -= a[k * stride + i] * column[k];
    }
    subtract_lines(column + j, a + j, stride, column, j, rows - j);
    const Size chosen = j + find_largest(column + j, rows - j);
    pivots[j] = static_cast<std::int32_t>(chosen - j);
    for (Size k = 0; k < columns; ++k) std::swap(a[k * stride + j], a[k * stride + chosen]);
    const bool is_usable = is_usable_pivot(sum_of_parts(column[j]));
    const T inverse = is_usable ? 1 / column[j] : 0;
    for (Size i = j + 1; i < rows; ++i) column[i] *= inverse;
    are_usable &= is_usable;
  }
  return are_usable;
}

/// Calls move(entry of the panel, entry of its column-major copy), a few cache lines of each at a time.
template <class T, class Move>
void pair_entries(MatrixView<T> panel, T* copy, Size stride, const Move& move) {
  constexpr Size band = 16;
  for (Size first = 0; first < panel.rows; first += band) {
    const Size last = std::min(first + band, panel.rows);
    for (Size i = last; i < std::min(last + band, panel.rows); ++i) {
      for (Size j = 0; j < panel.columns; j += 64 / sizeof(T))
        __builtin_prefetch(panel.data + i * panel.row_stride + j);
    }
    for (Size j = 0; j < panel.columns; ++j) {
      for (Size i = first; i < last; ++i) move(panel.data[i * panel.row_stride + j], copy[j * stride + i]);
    }
  }
}

template <class T>
void swap_runs(T* __restrict a, T* __restrict b, Size length) {
  for (Size i = 0; i < length; ++i) std::swap(a[i], b[i]);
}

/// For a row-major b, whose strips stay in the first-level cache.
template <class T>
void substitute_rows(const Triangle<T>& t, MatrixView<T> b) {
  const Size order = t.order();
  T rows[block_order][block_order];
  for (Size i = 0; i < order; ++i) {
    for (Size j = 0; j < order; ++j)
      rows[i][j] = t.entries.data[i * t.entries.row_stride + j * t.entries.column_stride];
  }
  for (Size first = 0; first < b.columns; first += 2 * run<T>) {
    const Size length = std::min(2 * run<T>, b.columns - first);
    for (Size step = 0; step < order; ++step) {
      const Size i = t.lower ? step : order - 1 - step, solved = t.lower ? 0 : i + 1;
      T* const row = b.data + i * b.row_stride + first;
      subtract_lines(row, b.data + solved * b.row_stride + first, b.row_stride, rows[i] + solved, step, length);
      if (t.unit_diagonal) continue;
      const T inverse = 1 / rows[i][i];
      for (Size k = 0; k < length; ++k) row[k] *= inverse;
    }
  }
}

/// Reads each line of the factor once, in the order in which it is stored.
template <class T>
void substitute_vector(const Triangle<T>& t, T* x) {
  constexpr Size group = 4;
  const Size order = t.order();
  const MatrixView<const T>& a = t.entries;
  for (Size done = 0; done < order; done += group) {
    const Size size = std::min(group, order - done), left = order - done - size;
    const Size first = t.lower ? done : left, solved = t.lower ? 0 : first + size, open = t.lower ? first + size : 0;
    if (a.row_stride != 1) add_product<T>(-1, a.block(first, solved, size, done), x + solved, x + first);
    for (Size step = 0; step < size; ++step) {
      const Size i = t.lower ? first + step : first + size - 1 - step;
      for (Size j = t.lower ? first : i + 1; j < (t.lower ? i : first + size); ++j)
        x[i] -= *a.block(i, j, 1, 1).data * x[j];
      if (!t.unit_diagonal) x[i] /= *a.block(i, i, 1, 1).data;
    }
    if (a.row_stride == 1) add_product<T>(-1, a.block(open, first, left, size), x + first, x + open);
  }
}

template <class T>
class CpuBlocks final : public BlockOperations<T> {
 public:
  CpuBlocks(const Backend& backend, const char* reason)
      : unit_(backend.device.vector_unit),
        has_blas_(backend.device.has_blas),
        blas_(backend.find_blas),
        reason_(reason) {}

  Size granule() const override { return 1; }
  Size block_width() const override { return block_order; }

  void factor_panel(MatrixView<T> panel, Pivoting, std::int32_t* pivots, PanelReport* report) override {
    const Size stride = ((panel.rows / 16 + 1) | 1) * 16;  // columns then start in different cache sets
    columns_.resize(std::max<std::size_t>(columns_.size(), stride * panel.columns));
    pair_entries(panel, columns_.data(), stride, [](T entry, T& copy) { copy = entry; });
    const bool is_sound =
        vectorized(unit_, [&] { return factor_columns(columns_.data(), panel.rows, panel.columns, stride, pivots); });
    if (!is_sound) report->broke_down = 1;
    pair_entries(panel, columns_.data(), stride, [](T& entry, T copy) { entry = copy; });
  }

  void interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right) override {
    for (Size j = 0; j < count; ++j) {
      if (pivots[j] == 0) continue;
      for (const MatrixView<T>& rows : {left, right}) {
        vectorized(unit_, [&] {
          swap_runs(rows.data + j * rows.row_stride, rows.data + (j + pivots[j]) * rows.row_stride, rows.columns);
        });
      }
    }
  }

  void factor_definite(MatrixView<T> block, PanelReport* report) override {
    for (Size j = 0; j < block.rows; ++j) {
      T* const row = block.data + j * block.row_stride;
      for (Size k = 0; k < j; ++k) {
        const T* const above = block.data + k * block.row_stride;
        for (Size i = j; i < block.rows; ++i) row[i] -= row[k] * above[i];
      }
      row[j] = real_part(row[j]);
      if (!is_usable_pivot(real_part(row[j]))) report->broke_down = 1;
      const RealOf<T> inverse_root = 1 / std::sqrt(real_part(row[j]));
      for (Size i = j; i < block.rows; ++i) block.data[i * block.row_stride + j] = conjugate(row[i] *= inverse_root);
    }
  }

  void solve_block(const Triangle<T>& t, MatrixView<T> b) override {
    if (b.column_stride == 1) return vectorized(unit_, [&] { substitute_rows(t, b); });
    if (has_blas_) return blas_.solve(t, b);
    for (Size k = 0; k < b.columns; ++k) solve_vector(t, b.data + k * b.column_stride, {});
  }
  void solve_vector(const Triangle<T>& t, T* x, DiagonalInverses<T>) override {
    has_blas_ ? blas_.solve(t, x) : vectorized(unit_, [&] { substitute_vector(t, x); });
  }

  KernelFamily family() const override {
    return unit_ == VectorUnit::avx512 ? KernelFamily::avx512 : KernelFamily::avx2;
  }
  std::string describe() const override { return text(has_blas_ ? "x86 and BLAS (" : "x86 (", reason_, ")"); }

 private:
  VectorUnit unit_;
  bool has_blas_;
  DenseBlas<T> blas_;
  const char* reason_;
  std::vector<T> columns_;
};

}  // namespace

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(const Backend& backend, const char* reason) {
  return std::make_unique<CpuBlocks<T>>(backend, reason);
}

template std::unique_ptr<BlockOperations<Scalar32>> make_block_operations(const Backend&, const char*);
template std::unique_ptr<BlockOperations<Scalar>> make_block_operations(const Backend&, const char*);

}  // namespace mxp::x86
