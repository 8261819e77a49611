// Passes over the FP64 matrix.
#include <algorithm>

#include "api/buffer.hpp"
#include "formats/integers.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/teams.hpp"
#include "portable/scramble.hpp"

namespace mxp::portable {
namespace {

constexpr Size run = run_length<2048>;
constexpr int batch = 8 / scalar_parts;  ///< columns that are read at once

/// The columns are cut into slabs, whose results are combined afterwards. Rows alone are too few to fill a GPU, and the
/// rounding error of one long sum would limit the accuracy of refinement.
struct Slabs {
  explicit Slabs(MatrixView<const Scalar> a)
      : runs(ceil_div(a.rows, run)),
        width(batch * ceil_div(a.columns, batch * std::clamp<Size>(a.columns / 32, 1, 64))),
        count(ceil_div(a.columns, width)) {}

  Size runs;
  Size width;
  Size count;
};

/// Folds one slab's columns into one state for each row of one run, by fold(state, a_ij, factor_of(i, j), i, j),
/// then keep(state, i, slab). A batch's factors are loaded with its entries, before any fold may store.
template <class State, class FactorOf, class Fold, class Keep>
KOKKOS_FORCEINLINE_FUNCTION void fold_rows(const MatrixView<const Scalar>& a, const Slabs& slabs, Size item,
                                           const FactorOf& factor_of, const Fold& fold, const Keep& keep) {
  const Size slab = item / slabs.runs, first = item % slabs.runs * run;
  const int rows = on_gpu ? 1 : static_cast<int>(Kokkos::min(Size{run}, a.rows - first));
  const Size last = Kokkos::min(a.columns, (slab + 1) * slabs.width);
  const Scalar* top = a.data + first;
  State states[run] = {};
  Size j = slab * slabs.width;
  for (; j + batch <= last; j += batch) {
    for (int i = 0; i < rows; ++i) {
      Scalar entries[batch];
      decltype(factor_of(i, j)) factors[batch];
      for (int k = 0; k < batch; ++k) entries[k] = load_whole(top + i + (j + k) * a.column_stride);
      for (int k = 0; k < batch; ++k) factors[k] = factor_of(first + i, j + k);
      for (int k = 0; k < batch; ++k) fold(states[i], entries[k], factors[k], first + i, j + k);
    }
  }
  for (; j < last; ++j) {
    for (int i = 0; i < rows; ++i) fold(states[i], top[i + j * a.column_stride], factor_of(first + i, j), first + i, j);
  }
  for (int i = 0; i < rows; ++i) keep(states[i], first + i, slab);
}

/// Sums a row's products with x, or their magnitudes, or both.
template <bool Products, bool Magnitudes>
void multiply_by_columns(Runtime& runtime, MatrixView<const Scalar> a, DenseProduct product) {
  using Sums = Kokkos::Array<Scalar, Products + Magnitudes>;
  const Slabs slabs(a);
  const Buffer<Scalar> scratch(runtime, (Products + Magnitudes) * slabs.count * a.rows,
                               "partial sums of a dense product");
  Scalar* const parts = scratch.data();
  Kokkos::parallel_for(
      "multiply dense slabs", range(runtime.stream(), slabs.runs * slabs.count), KOKKOS_LAMBDA(Size item) {
        const auto fold = [&](Sums& sums, Scalar entry, Scalar x_j, Size, Size) {
          if (Products) sums[0] += entry * x_j;
          if (Magnitudes) sums[Products && Magnitudes] += abs(entry) * abs(x_j);
        };
        const auto factor_of = [&](Size, Size j) { return product.x[j]; };
        fold_rows<Sums>(a, slabs, item, factor_of, fold, [&](Sums sums, Size i, Size slab) {
          for (int k = 0; k < Products + Magnitudes; ++k) parts[(k * slabs.count + slab) * a.rows + i] = sums[k];
        });
      });
  Kokkos::parallel_for(
      "add dense slabs", range(runtime.stream(), (Products + Magnitudes) * a.rows), KOKKOS_LAMBDA(Size item) {
        const Size k = item >= a.rows, i = item - k * a.rows;
        Scalar sum = 0;
        for (Size slab = 0; slab < slabs.count; ++slab) sum += parts[(k * slabs.count + slab) * a.rows + i];
        (Products && k == 0 ? product.y : product.magnitudes)[i] = sum;
      });
}

template <bool Magnitudes>
void multiply_by_rows(Runtime& runtime, MatrixView<const Scalar> a, const Scalar* x, Scalar* y) {
  Kokkos::parallel_for(
      "multiply dense rows", teams(runtime.stream(), a.rows), KOKKOS_LAMBDA(const Team& team) {
        const Scalar* row = a.data + team.league_rank() * a.row_stride;
        Scalar sum = 0;
        const Size slab_width = on_gpu ? a.columns : 64;  // as with slabs; a GPU's threads have short sums anyway
        for (Size first = 0; first < a.columns; first += slab_width) {
          Scalar part = 0;
          stream_through(
              team, first, Kokkos::min(first + slab_width, a.columns), [&](Size j) { return row[j] * x[j]; },
              [&](Size, Scalar term) { part += Magnitudes ? abs(term) : term; });
          sum += part;
        }
        team.team_reduce(Kokkos::Sum<Scalar>(sum));
        if (team.team_rank() == 0) y[team.league_rank()] = sum;
      });
}

struct RowStatistics {
  double largest;
  double sum;
  double squares;
  std::uint64_t asymmetry;
};

/// a_ij and an equal a_ji give opposite terms. So one pass over each rank's own rows shows whether A is symmetric.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t asymmetry_term(Scalar entry, std::uint32_t i, std::uint32_t j,
                                                         bool conjugates) {
  const auto folded = [](double part) {
    const std::uint64_t bits = bits_of(part + 0.0);  // which makes -0 the same as 0
    return bits ^ bits >> 32;
  };
  const double imaginary = imaginary_part(conjugate_if(conjugates && j < i, entry));
  const std::uint64_t pair = std::uint64_t{Kokkos::min(i, j)} << 32 | Kokkos::max(i, j);
  const std::uint64_t hash =
      scramble(folded(real_part(entry)) + (has_complex_scalars ? scramble(folded(imaginary)) : 0) + pair);
  return j > i ? hash : j < i ? 0 - hash : conjugates && imaginary != 0 ? hash : 0;
}

Buffer<Real> guess_scales(Runtime& runtime, MatrixView<const Scalar> a, EarlyCopy copy) {
  Buffer<Real> scales(runtime, a.rows, "scales of a dense matrix");
  Real* const found = scales.data();
  Kokkos::parallel_for(
      "guess the scales", range(runtime.stream(), a.rows), KOKKOS_LAMBDA(Size i) {
        double size = abs(at(a, i, i));
        if (!copy.symmetric) {
          for (Size k = 0; k < sampled_columns; ++k) size = larger(abs(at(a, i, sampled_column(k, a.columns))), size);
        }
        copy.sizes[i] = size;
        found[i] = two_to<double>(equilibrating_exponent(size, copy.symmetric));
      });
  return scales;
}

template <bool Hashes, bool Copies>
void survey_slabs(Runtime& runtime, MatrixView<const Scalar> a, Size first_row, RowSurvey survey) {
  const Slabs slabs(a);
  const Size n = a.rows;
  const Buffer<RowStatistics> scratch(runtime, slabs.count * n, "partial survey of a dense matrix");
  RowStatistics* const parts = scratch.data();
  const EarlyCopy copy = survey.copy;
  const Buffer<Real> guessed = Copies ? guess_scales(runtime, a, copy) : Buffer<Real>();
  const Real* const scales = guessed.data();
  Kokkos::parallel_for(
      "survey dense slabs", range(runtime.stream(), slabs.runs * slabs.count), KOKKOS_LAMBDA(Size item) {
        const auto scale_of = [=](Size i, Size j) { return Copies ? scales[i] * (copy.symmetric ? scales[j] : 1) : 1; };
        const auto fold = [=](RowStatistics& row, Scalar entry, Real scale, Size i, Size j) {
          if (Copies && (i >= j || !copy.symmetric))
            copy.w.data[j * copy.w.row_stride + i] = static_cast<Scalar32>(entry * scale);
          const auto global_i = static_cast<std::uint32_t>(first_row + i), global_j = static_cast<std::uint32_t>(j);
          const double size = global_i == global_j ? 0 : abs(entry);
          row.largest = size > row.largest ? size : row.largest;
          row.sum += size;
          row.squares += size * size;
          if (Hashes) row.asymmetry += asymmetry_term(entry, global_i, global_j, survey.conjugates);
        };
        fold_rows<RowStatistics>(a, slabs, item, scale_of, fold,
                                 [&](RowStatistics row, Size i, Size slab) { parts[slab * n + i] = row; });
      });
  Kokkos::parallel_for(
      "combine dense surveys", range(runtime.stream(), n), KOKKOS_LAMBDA(Size i) {
        RowStatistics row{};
        for (Size slab = 0; slab < slabs.count; ++slab) {
          const RowStatistics part = parts[slab * n + i];
          row = {Kokkos::max(row.largest, part.largest), row.sum + part.sum, row.squares + part.squares,
                 row.asymmetry + part.asymmetry};
        }
        survey.diagonal[i] = signed_abs(a.data[i + (first_row + i) * a.column_stride]);
        survey.largest[i] = row.largest;
        survey.sum[i] = row.sum;
        if (survey.squares) survey.squares[i] = row.squares;
        if (Hashes) survey.asymmetry[i] = static_cast<double>(row.asymmetry % RowSurvey::modulus);
      });
}

}  // namespace

void survey_rows(Runtime& runtime, MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) {
  const auto with_copy = survey.asymmetry ? survey_slabs<true, true> : survey_slabs<false, true>;
  const auto without = survey.asymmetry ? survey_slabs<true, false> : survey_slabs<false, false>;
  (survey.copy.w.data ? with_copy : without)(runtime, a, first_row, survey);
}

void multiply_dense(Runtime& runtime, MatrixView<const Scalar> a, const DenseProduct& product) {
  if (a.row_stride != 1) {
    if (product.y) multiply_by_rows<false>(runtime, a, product.x, product.y);
    if (product.magnitudes) multiply_by_rows<true>(runtime, a, product.x, product.magnitudes);
  } else if (product.y && product.magnitudes) {
    multiply_by_columns<true, true>(runtime, a, product);
  } else {
    (product.y ? multiply_by_columns<true, false> : multiply_by_columns<false, true>)(runtime, a, product);
  }
}

}  // namespace mxp::portable
