// Single passes over the entries of a matrix or a vector.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"
#include "portable/scramble.hpp"

namespace mxp::portable {
namespace {

/// Compares one row of each `stride` with its column.
struct SampleRow {
  static constexpr int most_rows = 1024, longest = 400;
  /// Of sum |a_ij - a_ji| / sum (|a_ij| + |a_ji|). Values that were printed with six digits stay below the first.
  static constexpr double asymmetric_above = 1e-4, convective_above = 0.1;

  DistributedCsr a;
  const Scalar* inverse_diagonal;
  Index stride;
  RowSample* samples;

  KOKKOS_FUNCTION bool is_dirichlet(Index row) const {
    return length_of_row(a.local.pattern, row) <= longest &&
           magnitude_of_row(a, row) * abs(inverse_diagonal[row]) <= 1 + dominance;
  }

  KOKKOS_FUNCTION void operator()(Size number) const {
    const CsrPattern& local = a.local.pattern;
    const auto row = static_cast<Index>(number * stride + scramble(number) % stride);
    samples[number] = {};
    if (length_of_row(local, row) > longest || is_dirichlet(row)) return;

    double difference = 0, hermitian_difference = 0, magnitude = 0, transposed_magnitude = 0, positive = 0;
    Scalar sum = 1 / inverse_diagonal[row], equilibrated_sum = 1;
    double equilibrated_magnitude = 1;
    for (Index k = local.row_offsets[row]; k < local.row_offsets[row + 1]; ++k) {
      const Index column = local.column_indices[k], mirror = find_entry(local, column, row);
      const Scalar value = a.local.values[k], transposed = mirror < 0 ? 0 : a.local.values[mirror];
      if (column == row || (transposed == 0 && (value == 0 || is_dirichlet(column)))) continue;
      difference += abs(value - transposed);
      hermitian_difference += abs(value - conjugate(transposed));
      magnitude += abs(value);
      transposed_magnitude += abs(transposed);
      positive += real_part(value * inverse_diagonal[row]) > 0 ? abs(value) : 0;
      sum += transposed;
      equilibrated_sum += transposed * inverse_diagonal[column];
      equilibrated_magnitude += abs(transposed * inverse_diagonal[column]);
    }
    if (magnitude == 0) return;
    hermitian_difference += 2 * abs(imaginary_part(1 / inverse_diagonal[row]));
    const double asymmetry = Kokkos::min(difference, hermitian_difference) / (magnitude + transposed_magnitude);
    samples[number] = {1,
                       asymmetry > asymmetric_above ? 1.0 : 0.0,
                       (difference - hermitian_difference) / (magnitude + transposed_magnitude),
                       asymmetry > convective_above ? 1.0 : 0.0,
                       positive / magnitude,
                       abs(sum) / (transposed_magnitude + abs(1 / inverse_diagonal[row])),
                       abs(equilibrated_sum) / equilibrated_magnitude};
  }
};

template <class T>
void multiply_dense_as(Stream stream, int order, const Scalar* a, const T* x, T* y) {
  for_rows(
      "multiply_dense", stream, order, warp_size(), KOKKOS_LAMBDA(const Team& team, Index row) {
        Scalar total = 0;
        Kokkos::parallel_reduce(
            Kokkos::ThreadVectorRange(team, order), [&](int j, Scalar& sum) { sum += a[row * order + j] * x[j]; },
            total);
        Kokkos::single(Kokkos::PerThread(team), [&] { y[row] = static_cast<T>(total); });
      });
}

template <class T>
void add_as(Stream stream, Size size, Term first, Term second, T* y) {
  const T *u = static_cast<const T*>(first.x), *v = static_cast<const T*>(second.x);
  const auto alpha = static_cast<RealOf<T>>(first.factor), beta = static_cast<RealOf<T>>(second.factor);
  Kokkos::parallel_for(
      "add", range(stream, size), KOKKOS_LAMBDA(Size i) { y[i] = alpha * u[i] + beta * v[i]; });
}

}  // namespace

void Multigrid::invert_diagonal(const DistributedCsr& a, bool sums_rows, double negligible, const Scalar* units,
                                Scalar* inverse) {
  Kokkos::parallel_for(
      "invert_diagonal", range(stream_, a.local.pattern.rows), KOKKOS_LAMBDA(Size row) {
        const Index k = find_entry(a.local.pattern, row, static_cast<Index>(row));
        const Scalar diagonal = k < 0 ? 0 : a.local.values[k];
        const double magnitude = magnitude_of_row(a, row), unit = units ? real_part(units[row]) : 1;
        if (!Kokkos::isfinite(magnitude)) {
          inverse[row] = Kokkos::Experimental::quiet_NaN_v<double>;
        } else if (abs(diagonal) > negligible * unit) {
          inverse[row] = 1 / (sums_rows ? magnitude * sign_of(diagonal) : diagonal);
        } else {
          const bool is_empty = magnitude <= 100 * Kokkos::sqrt(negligible) * unit;
          inverse[row] = is_empty ? (negligible == 0 ? 1 : 0) : Kokkos::Experimental::infinity_v<double>;
        }
      });
}

RowSample Multigrid::sample_rows(const DistributedCsr& a, const Scalar* inverse_diagonal) {
  const Index rows = a.local.pattern.rows, stride = rows / SampleRow::most_rows + 1;
  const Buffer<RowSample> samples(runtime_, rows / stride, "sample of rows");
  Kokkos::parallel_for("sample_rows", range(stream_, samples.size()),
                       SampleRow{a, inverse_diagonal, stride, samples.data()});
  RowSample total;
  for (const RowSample& sample : samples.to_host()) {
    total.rows += sample.rows;
    total.asymmetric += sample.asymmetric;
    total.hermitian_excess += sample.hermitian_excess;
    total.convective += sample.convective;
    total.positive += sample.positive;
    total.column_sums += sample.column_sums;
    total.equilibrated_column_sums += sample.equilibrated_column_sums;
  }
  return total;
}

void Multigrid::scale(const CsrBlock& a, const Scalar* rows, const Scalar* columns, Scalar* values) {
  for_entries(
      "scale", stream_, a.pattern, KOKKOS_LAMBDA(Index row, Index k) {
        values[k] = a.values[k] * (rows[row] * (columns ? columns[a.pattern.column_indices[k]] : 1));
      });
}

OwnedCsr Multigrid::scale_diagonal_blocks(const CsrBlock& a, int size, const Scalar* rows, const Scalar* columns) {
  const Size entries = Size{a.pattern.rows} * size;
  require_countable(entries);
  OwnedCsr blocks = start_rows(runtime_, a.pattern.rows, a.pattern.rows);
  blocks.column_indices = Buffer<Index>(runtime_, entries, "diagonal blocks");
  blocks.provide_values(runtime_, "diagonal blocks");
  Index *offsets = blocks.row_offsets.data(), *indices = blocks.column_indices.data();
  Scalar* values = blocks.values.data();
  Kokkos::parallel_for(
      "scale_diagonal_blocks", range(stream_, a.pattern.rows), KOKKOS_LAMBDA(Size row) {
        const Index first = static_cast<Index>(row) / size * size;
        offsets[row + 1] = static_cast<Index>(row + 1) * size;
        for (Index column = first; column < first + size; ++column) {
          const Index k = find_entry(a.pattern, row, column);
          indices[row * size + column - first] = column;
          values[row * size + column - first] = k < 0 ? 0 : a.values[k] * (rows[row] * columns[column]);
        }
      });
  return blocks;
}

void Multigrid::weigh_rows(const CsrBlock& r, Index rows, const Scalar* inverse_diagonal, Scalar* weights) {
  for_rows(
      "weigh_rows", stream_, rows, lanes_for(r.pattern.entries, r.pattern.rows),
      KOKKOS_LAMBDA(const Team& team, Index row) {
        double total = 0;
        Kokkos::parallel_reduce(
            Kokkos::ThreadVectorRange(team, r.pattern.row_offsets[row], r.pattern.row_offsets[row + 1]),
            [&](Index k, double& sum) {
              const double inverse = abs(inverse_diagonal[r.pattern.column_indices[k]]);
              if (inverse != 0) sum += squared_abs(r.values[k]) / inverse;
            },
            total);
        Kokkos::single(Kokkos::PerThread(team), [&] { weights[row] = total; });
      });
}

void Multigrid::add(Size size, Term first, Term second, Output y) {
  if (y.format == Format::fp32) return add_as(stream_, size, first, second, static_cast<Scalar32*>(y.data));
  add_as(stream_, size, first, second, static_cast<Scalar*>(y.data));
}

void Multigrid::multiply_dense(int order, const Scalar* a, Input x, void* y) {
  if (x.format == Format::fp32)
    return multiply_dense_as(stream_, order, a, static_cast<const Scalar32*>(x.data), static_cast<Scalar32*>(y));
  multiply_dense_as(stream_, order, a, static_cast<const Scalar*>(x.data), static_cast<Scalar*>(y));
}

}  // namespace mxp::portable
