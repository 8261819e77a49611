#include "portable/multigrid/products.hpp"

#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/long_rows.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// Threads claim places in the transpose's rows in any order. A lone thread does so in the order of A's rows.
void claim_places(Runtime& runtime, const CsrPattern& a, const Index* offsets, Index* columns, Index* origins) {
  const Buffer<Index> cursor_buffer(runtime, a.columns, "transpose's cursors");
  runtime.copy(cursor_buffer.data(), offsets, cursor_buffer.bytes());
  Index* cursors = cursor_buffer.data();
  const bool is_alone = has_one_thread();
  Kokkos::parallel_for(
      "claim_places", range(runtime.stream(), a.rows), KOKKOS_LAMBDA(Size row) {
        for (Index k = a.row_offsets[row]; k < a.row_offsets[row + 1]; ++k) {
          const Index place = count_up(cursors + a.column_indices[k], is_alone);
          columns[place] = static_cast<Index>(row);
          origins[place] = k;
        }
      });
}

}  // namespace

bool Multigrid::multiply_three(const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                               GalerkinProduct& product) {
  return (on_gpu ? multiply_twice : multiply_row_by_row)(runtime_, r, a, p, most_entries, product);
}

Transpose Multigrid::transpose_pattern(const CsrPattern& a) {
  Transpose result{start_rows(runtime_, a.columns, a.rows), Buffer<Index>(runtime_, a.entries, "transpose's origins")};
  Index* offsets = result.matrix.row_offsets.data();
  const bool is_alone = has_one_thread();
  Kokkos::parallel_for(
      "count_transposed", range(stream_, a.entries),
      KOKKOS_LAMBDA(Size k) { count_up(offsets + a.column_indices[k], is_alone); });
  lay_out_rows(runtime_, result.matrix);
  Index *columns = result.matrix.column_indices.data(), *origins = result.origins.data();
  if (is_alone) {
    claim_places(runtime_, a, offsets, columns, origins);
    return result;
  }

  // Each entry finds its sorted place by counting the smaller ones.
  const Buffer<Index> claims(runtime_, 2 * a.entries, "transpose's entries");
  Index *claimed_columns = claims.data(), *claimed_origins = claims.data() + a.entries;
  claim_places(runtime_, a, offsets, claimed_columns, claimed_origins);
  for_rows(
      "order_claims", stream_, a.columns, lanes_for(a.entries, a.columns), KOKKOS_LAMBDA(const Team& team, Index row) {
        const Index first = offsets[row], last = offsets[row + 1];
        const bool stays = last - first > longest_sorted_row;
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, first, last), [&](Index k) {
          Index place = stays ? k : first;
          for (Index other = first; other < last && !stays; ++other)
            place += claimed_columns[other] < claimed_columns[k];
          origins[place] = claimed_origins[k];
          columns[place] = claimed_columns[k];
        });
      });
  if (a.rows > longest_sorted_row && longest_row(stream_, result.matrix.pattern()) > longest_sorted_row) {
    for (Index* indices : {origins, columns})
      sort_long_rows(runtime_, result.matrix.pattern(), indices);  // both ascend with A's rows
  }
  return result;
}

void Multigrid::transpose_values(const NodeCsr& a, const Transpose& transpose, bool conjugates, Scalar* values) {
  const NodeCsr t{transpose.matrix.pattern(), values, a.width, a.height};
  const Index* origins = transpose.origins.data();
  if (a.height * a.width == 1) {
    return Kokkos::parallel_for(
        "transpose_entries", range(stream_, t.pattern.entries),
        KOKKOS_LAMBDA(Size k) { values[k] = conjugate_if(conjugates, a.values[origins[k]]); });
  }
  for_entries(
      "transpose_blocks", stream_, t.pattern, KOKKOS_LAMBDA(Index row, Index k) {
        const Index column = t.pattern.column_indices[k];
        const Scalar* from = a.values + a.place_of(column, 0, origins[k]);
        const Size pitch = Size{length_of_row(a.pattern, column)} * a.width;
        for (int i = 0; i < t.height; ++i) {
          Scalar* to = values + t.place_of(row, i, k);
          for (int j = 0; j < t.width; ++j) to[j] = conjugate_if(conjugates, from[j * pitch + i]);
        }
      });
}

}  // namespace mxp::portable
