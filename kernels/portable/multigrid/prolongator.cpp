#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// Modified Gram-Schmidt in the inner product of |D|, in place in T. One thread an aggregate.
struct Orthonormalize {
  /// A column that keeps less of its squared norm than this is a combination of the earlier ones.
  static constexpr double dependent = 1e-16;

  CsrPattern members;
  int node_size;
  int vectors;
  const double* inverse_diagonal;
  const double* fine;
  const Index* offsets;
  double* values;
  double* coarse;

  template <class Visit>
  KOKKOS_FUNCTION void for_rows(Size aggregate, const Visit& visit) const {
    for (Index k = members.row_offsets[aggregate]; k < members.row_offsets[aggregate + 1]; ++k) {
      const Size first = Size{members.column_indices[k]} * node_size;
      for (Size row = first; row < first + node_size; ++row) visit(row, values + offsets[row]);
    }
  }

  KOKKOS_FUNCTION double dot(Size aggregate, int i, int j) const {
    double sum = 0;
    for_rows(aggregate, [&](Size row, const double* t) {
      if (inverse_diagonal[row] != 0) sum += t[i] * t[j] / Kokkos::abs(inverse_diagonal[row]);
    });
    return sum;
  }

  KOKKOS_FUNCTION void operator()(Size aggregate) const {
    double* r = coarse + aggregate * vectors * vectors;
    for_rows(aggregate, [&](Size row, double* t) {
      for (int j = 0; j < vectors; ++j) t[j] = inverse_diagonal[row] != 0 ? fine[row * vectors + j] : 0;
    });
    for (int j = 0; j < vectors; ++j) {
      double taken = 0;
      for (int i = 0; i < j; ++i) {
        const double overlap = r[i * vectors + j] = dot(aggregate, i, j);
        r[j * vectors + i] = 0;
        taken += overlap * overlap;
        for_rows(aggregate, [&](Size, double* t) { t[j] -= overlap * t[i]; });
      }
      const double squares = dot(aggregate, j, j);
      const double norm = r[j * vectors + j] = squares > dependent * taken ? Kokkos::sqrt(squares) : 0;
      const double inverse = norm > 0 ? 1 / norm : 0;
      for_rows(aggregate, [&](Size, double* t) { t[j] *= inverse; });
    }
  }
};

}  // namespace

void Multigrid::invert_diagonal(const DistributedCsr& a, bool sums_rows, double negligible, double* inverse) {
  Kokkos::parallel_for(
      "invert_diagonal", range(stream_, a.local.pattern.rows), KOKKOS_LAMBDA(Size row) {
        double diagonal = 0;
        for (Index k = a.local.pattern.row_offsets[row]; k < a.local.pattern.row_offsets[row + 1]; ++k) {
          if (a.local.pattern.column_indices[k] == row) diagonal = a.local.values[k];
        }
        const double magnitude = magnitude_of_row(a, row);
        if (Kokkos::abs(diagonal) > negligible && Kokkos::isfinite(magnitude)) {
          inverse[row] = 1 / (sums_rows ? Kokkos::copysign(magnitude, diagonal) : diagonal);
        } else {
          inverse[row] = magnitude <= 100 * Kokkos::sqrt(negligible) ? 0 : Kokkos::Experimental::infinity_v<double>;
        }
      });
}

OwnedCsr Multigrid::expand(const CsrPattern& aggregates, int node_size, int vectors) {
  OwnedCsr tentative = start_rows(runtime_, aggregates.rows * node_size, aggregates.columns * vectors);
  Index* offsets = tentative.row_offsets.data();
  Kokkos::parallel_for(
      "count_tentative", range(stream_, tentative.rows), KOKKOS_LAMBDA(Size row) {
        const Index* node = aggregates.row_offsets + row / node_size;
        offsets[row] = vectors * (node[1] - node[0]);
      });
  lay_out_rows(runtime_, tentative);
  Index* columns = tentative.column_indices.data();
  Kokkos::parallel_for(
      "list_tentative", range(stream_, tentative.rows), KOKKOS_LAMBDA(Size row) {
        for (int j = 0; j < offsets[row + 1] - offsets[row]; ++j) {
          columns[offsets[row] + j] = aggregates.column_indices[aggregates.row_offsets[row / node_size]] * vectors + j;
        }
      });
  tentative.values = Buffer<double>(runtime_, tentative.column_indices.size(), "tentative prolongator");
  return tentative;
}

void Multigrid::orthonormalize(const CsrPattern& members, int node_size, int vectors, const double* inverse_diagonal,
                               const double* fine, OwnedCsr& tentative, double* coarse) {
  Kokkos::parallel_for("orthonormalize", range(stream_, members.rows),
                       Orthonormalize{members, node_size, vectors, inverse_diagonal, fine, tentative.row_offsets.data(),
                                      tentative.values.data(), coarse});
}

void Multigrid::damp(const CsrBlock& a, const double* inverse_diagonal, double omega, const double* vector,
                     const CsrPattern& kept, double* values) {
  Kokkos::parallel_for(
      "damp", range(stream_, kept.rows), KOKKOS_LAMBDA(Size row) {
        const double factor = -omega * inverse_diagonal[row];
        Index next = kept.row_offsets[row], diagonal = -1;
        double left_out = 0;
        for (Index k = a.pattern.row_offsets[row]; k < a.pattern.row_offsets[row + 1]; ++k) {
          const Index column = a.pattern.column_indices[k];
          if (next < kept.row_offsets[row + 1] && kept.column_indices[next] == column) {
            if (column == row) diagonal = next;
            values[next++] = factor * a.values[k];
          } else {
            left_out += a.values[k] * vector[column];
          }
        }
        if (diagonal >= 0)
          values[diagonal] += 1 + (left_out != 0 && vector[row] != 0 ? factor * left_out / vector[row] : 0);
      });
}

}  // namespace mxp::portable
