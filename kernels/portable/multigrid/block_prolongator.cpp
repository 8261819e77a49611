// The prolongator of smoothed aggregation for nodes with several unknowns, or several near null vectors.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// Modified Gram-Schmidt in the inner product of |D|, in place in T. An aggregate's rows are spread over vector lanes.
struct Orthonormalize {
  /// A column that keeps less of its squared norm than this is a combination of the earlier ones.
  static constexpr double dependent = 1e-16;

  CsrPattern members;
  const Scalar* inverse_diagonal;
  const Scalar* fine;
  NodeCsr tentative;
  Scalar* values;
  Scalar* coarse;

  /// Sums term(row, that row of T) over the aggregate.
  template <class Term>
  KOKKOS_FUNCTION Scalar sum_rows(const Team& team, Index aggregate, const Term& term) const {
    const Index first = members.row_offsets[aggregate], count = members.row_offsets[aggregate + 1] - first;
    Scalar total = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, count),
        [&](Index k, Scalar& sum) {
          const Index node = members.column_indices[first + k], block = tentative.pattern.row_offsets[node];
          for (int i = 0; i < tentative.height; ++i)
            sum += term(node * tentative.height + i, values + tentative.place_of(node, i, block));
        },
        total);
    return total;
  }

  KOKKOS_FUNCTION Scalar weighted(Index row, Scalar product) const {
    return inverse_diagonal[row] != 0 ? product / abs(inverse_diagonal[row]) : 0;
  }

  KOKKOS_FUNCTION void operator()(const Team& team, Index aggregate) const {
    const int vectors = tentative.width;
    const Size rows = Size{tentative.pattern.rows} * tentative.height, coarse_rows = Size{members.rows} * vectors;
    const auto set_coarse = [&](int i, int j, Scalar value) {
      Kokkos::single(Kokkos::PerThread(team), [&] { coarse[j * coarse_rows + aggregate * vectors + i] = value; });
    };
    for (int j = 0; j < vectors; ++j) {
      // Each pass changes column j, and multiplies it with the next column: in the end, with itself.
      Scalar overlap = sum_rows(team, aggregate, [&](Index row, Scalar* t) {
        t[j] = inverse_diagonal[row] != 0 ? fine[j * rows + row] : 0;
        return weighted(row, conjugate(t[0]) * t[j]);
      });
      double taken = 0;
      for (int i = 0; i < j; ++i) {
        set_coarse(i, j, overlap);
        set_coarse(j, i, 0);
        taken += squared_abs(overlap);
        overlap = sum_rows(team, aggregate, [&](Index row, Scalar* t) {
          t[j] -= overlap * t[i];
          return weighted(row, conjugate(t[i + 1]) * t[j]);
        });
      }
      const double squares = real_part(overlap);
      const double norm = squares > dependent * taken ? Kokkos::sqrt(squares) : 0, inverse = norm > 0 ? 1 / norm : 0;
      set_coarse(j, j, norm);
      sum_rows(team, aggregate, [&](Index, Scalar* t) { return t[j] *= inverse; });
    }
  }
};

/// -1 for a node in no aggregate.
KOKKOS_INLINE_FUNCTION Index aggregate_of(const CsrPattern& tentative, Index node) {
  return length_of_row(tentative, node) > 0 ? tentative.column_indices[tentative.row_offsets[node]] : -1;
}

/// Counts or lists the aggregates around each node.
struct FindAggregates {
  static constexpr int most = 32;

  CsrPattern a, tentative;
  Index* offsets;
  Index* columns;  ///< null while counting

  KOKKOS_FUNCTION void operator()(Size node) const {
    Index found[most] = {aggregate_of(tentative, static_cast<Index>(node))};
    const Index own = found[0];
    int count = own >= 0;
    for (Index k = a.row_offsets[node]; k < a.row_offsets[node + 1]; ++k) {
      const Index other = aggregate_of(tentative, a.column_indices[k]);
      if (other < 0 || other == own || insert_sorted(found, count, most, other)) continue;
      found[0] = own;
      count = own >= 0;
      break;
    }
    if (!columns) offsets[node] = count;
    for (int k = 0; columns && k < count; ++k) columns[offsets[node] + k] = found[k];
  }
};

/// One block of P, `run` columns at a time.
template <int run>
struct SmoothBlock {
  NodeCsr a, t, p;
  const Scalar* inverse_diagonal;
  double omega;
  Scalar* values;

  /// Whether FindAggregates has left some of the node's aggregates out.
  KOKKOS_FUNCTION bool is_unsmoothed(Index node, Index aggregate) const {
    if (length_of_row(p.pattern, node) > 1) return false;
    for (Index k = a.pattern.row_offsets[node]; k < a.pattern.row_offsets[node + 1]; ++k) {
      const Index other = aggregate_of(t.pattern, a.pattern.column_indices[k]);
      if (other >= 0 && other != aggregate) return true;
    }
    return false;
  }

  KOKKOS_FUNCTION void operator()(Index node, Index block) const {
    const Index aggregate = p.pattern.column_indices[block];
    const int size = a.height;
    const bool is_own = aggregate_of(t.pattern, node) == aggregate;
    for (int i = 0; i < size; ++i) {
      Scalar* row = values + p.place_of(node, i, block);
      for (int j = 0; j < p.width; ++j)
        row[j] = is_own ? t.values[t.place_of(node, i, t.pattern.row_offsets[node]) + j] : 0;
    }
    if (is_unsmoothed(node, aggregate)) return;

    for (Index k = a.pattern.row_offsets[node]; k < a.pattern.row_offsets[node + 1]; ++k) {
      const Index other = a.pattern.column_indices[k];
      if (aggregate_of(t.pattern, other) != aggregate) continue;
      const Scalar* terms = t.values + t.place_of(other, 0, t.pattern.row_offsets[other]);
      for (int i = 0; i < size; ++i) {
        const Scalar *factors = a.values + a.place_of(node, i, k), damping = omega * inverse_diagonal[node * size + i];
        Scalar* row = values + p.place_of(node, i, block);
        for (int first = 0; first < p.width; first += run) {
          Scalar sums[run] = {};
          for (int m = 0; m < size; ++m) {
            for (int j = 0; j < run; ++j) sums[j] += factors[m] * terms[m * p.width + first + j];
          }
          for (int j = 0; j < run; ++j) row[first + j] -= damping * sums[j];
        }
      }
    }
  }
};

}  // namespace

void Multigrid::orthonormalize(const CsrPattern& members, const Scalar* inverse_diagonal, const Scalar* fine,
                               OwnedCsr& tentative, Scalar* coarse) {
  for_rows("orthonormalize", stream_, members.rows, lanes_for(members.entries, members.rows),
           Orthonormalize{members, inverse_diagonal, fine, tentative.blocks(), tentative.values.data(), coarse});
}

void Multigrid::smooth_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, double omega, const NodeCsr& tentative,
                              OwnedCsr& p) {
  if (!p.has_pattern()) {
    p = start_rows(runtime_, a.pattern.rows, tentative.pattern.columns);
    p.height = tentative.height, p.width = tentative.width;
    FindAggregates find{a.pattern, tentative.pattern, p.row_offsets.data(), nullptr};
    Kokkos::parallel_for("count_aggregates", range(stream_, p.rows), find);
    lay_out_rows(runtime_, p);
    find.columns = p.column_indices.data();
    if (find.columns) Kokkos::parallel_for("list_aggregates", range(stream_, p.rows), find);
  }
  p.provide_values(runtime_, "prolongator");
  const auto smooth = [&](const auto& kernel) { for_entries("smooth_blocks", stream_, p.pattern(), kernel); };
  if (p.width % 6 == 0)
    return smooth(SmoothBlock<6>{a, tentative, p.blocks(), inverse_diagonal, omega, p.values.data()});
  smooth(SmoothBlock<1>{a, tentative, p.blocks(), inverse_diagonal, omega, p.values.data()});
}

}  // namespace mxp::portable
