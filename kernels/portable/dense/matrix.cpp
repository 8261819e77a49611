// Passes over the FP64 matrix.
#include <algorithm>

#include "api/buffer.hpp"
#include "formats/integers.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {
namespace {

constexpr Size run = run_length<2048>;
constexpr int batch = 8;  ///< columns that are read together

/// Rows alone are too few to fill a GPU, so the columns are cut into slabs, whose results are combined afterwards.
struct Slabs {
  explicit Slabs(MatrixView<const double> a)
      : runs(ceil_div(a.rows, run)),
        width(batch * ceil_div(a.columns, batch * (on_gpu ? std::clamp<Size>(a.columns / 32, 1, 64) : 1))),
        count(ceil_div(a.columns, width)) {}

  Size runs;
  Size width;
  Size count;
};

/// Folds one slab's columns into one state for each row of one run, by fold(state, a_ij, i, j), then keep(state, i,
/// slab).
template <class State, class Fold, class Keep>
KOKKOS_FORCEINLINE_FUNCTION void fold_rows(const MatrixView<const double>& a, const Slabs& slabs, Size item,
                                           const Fold& fold, const Keep& keep) {
  const Size slab = item / slabs.runs, first = item % slabs.runs * run;
  const int rows = on_gpu ? 1 : static_cast<int>(Kokkos::min(Size{run}, a.rows - first));
  const Size last = Kokkos::min(a.columns, (slab + 1) * slabs.width);
  const double* top = a.data + first;
  State states[run] = {};
  Size j = slab * slabs.width;
  for (; j + batch <= last; j += batch) {
    for (int i = 0; i < rows; ++i) {
      double entries[batch];
      for (int k = 0; k < batch; ++k) entries[k] = top[i + (j + k) * a.column_stride];
      for (int k = 0; k < batch; ++k) fold(states[i], entries[k], first + i, j + k);
    }
  }
  for (; j < last; ++j) {
    for (int i = 0; i < rows; ++i) fold(states[i], top[i + j * a.column_stride], first + i, j);
  }
  for (int i = 0; i < rows; ++i) keep(states[i], first + i, slab);
}

KOKKOS_INLINE_FUNCTION void finish(const DenseProduct& product, Size i, double sum) {
  product.y[i] = (product.addend ? product.addend[i] : 0) + (product.subtract ? -sum : sum);
}

template <bool Magnitudes>
KOKKOS_FORCEINLINE_FUNCTION double term(double entry, double x) {
  return Magnitudes ? Kokkos::abs(entry * x) : entry * x;
}

template <bool Magnitudes>
void multiply_by_columns(Runtime& runtime, MatrixView<const double> a, DenseProduct product) {
  const Slabs slabs(a);
  const Buffer<double> scratch(runtime, slabs.count * a.rows, "partial sums of a dense product");
  double* const sums = scratch.data();
  Kokkos::parallel_for(
      "multiply dense slabs", range(runtime.stream(), slabs.runs * slabs.count), KOKKOS_LAMBDA(Size item) {
        fold_rows<double>(
            a, slabs, item,
            [&](double& sum, double entry, Size, Size j) { sum += term<Magnitudes>(entry, product.x[j]); },
            [&](double sum, Size i, Size slab) { sums[slab * a.rows + i] = sum; });
      });
  Kokkos::parallel_for(
      "add dense slabs", range(runtime.stream(), a.rows), KOKKOS_LAMBDA(Size i) {
        double sum = 0;
        for (Size slab = 0; slab < slabs.count; ++slab) sum += sums[slab * a.rows + i];
        finish(product, i, sum);
      });
}

template <bool Magnitudes>
void multiply_by_rows(Runtime& runtime, MatrixView<const double> a, DenseProduct product) {
  Kokkos::parallel_for(
      "multiply dense rows", teams(runtime.stream(), a.rows), KOKKOS_LAMBDA(const Team& team) {
        const double* row = a.data + team.league_rank() * a.row_stride;
        double sum = 0;
        stream_through(
            team, 0, a.columns, [&](Size j) { return term<Magnitudes>(row[j], product.x[j]); },
            [&](Size, double value) { sum += value; });
        team.team_reduce(Kokkos::Sum<double>(sum));
        if (team.team_rank() == 0) finish(product, team.league_rank(), sum);
      });
}

struct RowSurvey {
  double largest;
  double sum;
};

}  // namespace

void survey_rows(Runtime& runtime, MatrixView<const double> a, Size first_row, double* survey) {
  const Slabs slabs(a);
  const Size n = a.rows;
  const Buffer<RowSurvey> scratch(runtime, slabs.count * n, "partial survey of a dense matrix");
  RowSurvey* const parts = scratch.data();
  Kokkos::parallel_for(
      "survey dense slabs", range(runtime.stream(), slabs.runs * slabs.count), KOKKOS_LAMBDA(Size item) {
        const auto fold = [=](RowSurvey& row, double entry, Size i, Size j) {
          const double size = static_cast<int>(first_row + i) == static_cast<int>(j) ? 0 : Kokkos::abs(entry);
          row.largest = size > row.largest ? size : row.largest;
          row.sum += size;
        };
        fold_rows<RowSurvey>(a, slabs, item, fold,
                             [&](RowSurvey row, Size i, Size slab) { parts[slab * n + i] = row; });
      });
  Kokkos::parallel_for(
      "combine dense surveys", range(runtime.stream(), n), KOKKOS_LAMBDA(Size i) {
        RowSurvey row{};
        for (Size slab = 0; slab < slabs.count; ++slab) {
          row.largest = Kokkos::max(row.largest, parts[slab * n + i].largest);
          row.sum += parts[slab * n + i].sum;
        }
        survey[i] = a.data[i + (first_row + i) * a.column_stride];
        survey[n + i] = row.largest;
        survey[2 * n + i] = row.sum;
      });
}

void multiply_dense(Runtime& runtime, MatrixView<const double> a, const DenseProduct& product) {
  if (a.row_stride == 1) {
    (product.magnitudes ? multiply_by_columns<true> : multiply_by_columns<false>)(runtime, a, product);
  } else {
    (product.magnitudes ? multiply_by_rows<true> : multiply_by_rows<false>)(runtime, a, product);
  }
}

void column_norms(Runtime& runtime, MatrixView<const double> block, const double* scale, double* norms) {
  Kokkos::parallel_for(
      "column norms", teams(runtime.stream(), block.columns), KOKKOS_LAMBDA(const Team& team) {
        const double* column = block.data + team.league_rank() * block.column_stride;
        double norm = 0;
        stream_through(
            team, 0, block.rows, [&](Size i) { return Kokkos::abs(column[i]) * (scale ? scale[i] : 1); },
            [&](Size, double size) { norm = Kokkos::max(norm, Kokkos::isnan(size) ? HUGE_VAL : size); });
        team.team_reduce(Kokkos::Max<double>(norm));
        if (team.team_rank() == 0) norms[team.league_rank()] = norm;
      });
}

}  // namespace mxp::portable
