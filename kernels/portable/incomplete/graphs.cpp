#include "portable/incomplete/graphs.hpp"

#include "portable/incomplete/loops.hpp"

namespace mxp::portable::incomplete {
namespace {

using triangular::no_source;
using triangular::transposed_source;

constexpr const char* graph_label = "pattern of incomplete factors";

/// Calls emit(row, column, source) for each entry that one row of the graph gives rise to.
template <class Emit>
KOKKOS_INLINE_FUNCTION void rearrange_row(const GraphView& graph, const Rearrangement& how, Index row,
                                          const Emit& emit) {
  using Entries = Rearrangement::Entries;
  const auto new_row = [&](Index i) { return how.new_row ? how.new_row[i] : i; };
  const auto new_column = [&](Index j) { return how.new_column ? how.new_column[j] : j; };
  bool has_diagonal = false;
  for (Index k = graph.offsets[row]; k < graph.offsets[row + 1]; ++k) {
    const Index column = graph.columns[k];
    if (how.block_of && how.block_of[row] != how.block_of[column]) continue;
    if (how.entries == Entries::mirrored_upper && column < row) continue;
    has_diagonal |= new_row(row) == new_column(column);
    if (how.entries != Entries::transposed) emit(new_row(row), new_column(column), graph.source(k));
    if (how.entries == Entries::transposed || (how.entries == Entries::mirrored_upper && column != row) ||
        (how.entries == Entries::symmetrized && graph.find(column, row) < 0)) {
      emit(new_row(column), new_column(row), transposed_source(graph.source(k)));
    }
  }
  if (how.adds_diagonal && !has_diagonal) emit(new_row(row), new_row(row), no_source);
}

/// Shell's sort, which is an insertion sort for a short row and not quadratic for a long one.
KOKKOS_INLINE_FUNCTION void sort_entries(Index length, Index* columns, Index* sources) {
  Index gap = 1;
  while (gap < length / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (Index k = gap; k < length; ++k) {
      const Index column = columns[k], source = sources[k];
      Index place = k;
      for (; place >= gap && columns[place - gap] > column; place -= gap) {
        columns[place] = columns[place - gap];
        sources[place] = sources[place - gap];
      }
      columns[place] = column;
      sources[place] = source;
    }
  }
}

KOKKOS_INLINE_FUNCTION bool has_full_blocks(const CsrPattern& pattern, Index node, int size) {
  const Index *offsets = pattern.row_offsets + node * size, length = offsets[1] - offsets[0];
  const Index* top = pattern.column_indices + offsets[0];
  bool is_full = length % size == 0;
  for (Index k = 0; is_full && k < length; k += size) is_full = top[k] % size == 0 && top[k + size - 1] < top[k] + size;
  for (int r = 1; is_full && r < size; ++r) {
    is_full = offsets[r + 1] - offsets[r] == length;
    for (Index k = 0; is_full && k < length; ++k) is_full = top[r * length + k] == top[k];
  }
  return is_full;
}

}  // namespace

Size accumulate(Stream stream, Size size, Index* counts) {
  Size total = 0;
  Kokkos::parallel_scan(
      "accumulate", range(stream, size),
      KOKKOS_LAMBDA(Size i, Size & sum, bool is_final) {
        sum += counts[i];
        if (is_final) counts[i] = static_cast<Index>(sum - counts[i]);
      },
      total);
  return total;
}

void require_factor_fits(Size entries) {
  if (entries < std::numeric_limits<Index>::max() - 1024) return;
  throw Error(Error::Kind::unsupported, "the incomplete factors would have ", entries,
              " entries on one rank, where the limit is 2^31; use more ranks or less fill");
}

std::optional<Graph> find_nodes(Runtime& runtime, const CsrPattern& pattern, int node_size) {
  const Index nodes = pattern.rows / node_size, area = node_size * node_size;
  const auto is_ragged = KOKKOS_LAMBDA(Size node)->Index { return !has_full_blocks(pattern, node, node_size); };
  if (pattern.rows % node_size != 0 || largest_of("check nodes", runtime, nodes, 0, is_ragged)) return std::nullopt;

  Graph graph{nodes, {runtime, nodes + 1, graph_label}, {runtime, pattern.entries / area, graph_label}};
  Index *offsets = graph.offsets.data(), *columns = graph.columns.data();
  for_each(
      "find nodes", runtime, nodes + 1, KOKKOS_LAMBDA(Size node) {
        const Index* rows = pattern.row_offsets + node * node_size;
        Index entry = offsets[node] = rows[0] / area;
        if (node == nodes) return;
        for (Index k = rows[0]; k < rows[1]; k += node_size) columns[entry++] = pattern.column_indices[k] / node_size;
      });
  return graph;
}

Graph copy_graph(Runtime& runtime, const GraphView& graph, Size entries) {
  Graph copy{graph.nodes, {runtime, graph.nodes + 1, graph_label}, {runtime, entries, graph_label}};
  graph.nodes > 0 ? runtime.copy(copy.offsets.data(), graph.offsets, copy.offsets.bytes()) : copy.offsets.zero();
  runtime.copy(copy.columns.data(), graph.columns, copy.columns.bytes());
  return copy;
}

Graph rearrange(Runtime& runtime, const GraphView& graph, const Rearrangement& how) {
  Graph result{graph.nodes, {runtime, graph.nodes + 1, graph_label}};
  Index* offsets = result.offsets.data();
  result.offsets.zero();
  for_each(
      "count entries", runtime, graph.nodes, KOKKOS_LAMBDA(Size row) {
        rearrange_row(graph, how, row, [&](Index i, Index, Index) { take_next(offsets + i); });
      });
  const Size entries = accumulate(runtime.stream(), graph.nodes + 1, offsets);
  require_factor_fits(entries);

  result.columns = {runtime, entries, graph_label};
  result.sources = {runtime, entries, graph_label};
  const Buffer<Index> ends(runtime, graph.nodes, graph_label);
  runtime.copy(ends.data(), offsets, ends.bytes());
  Index *columns = result.columns.data(), *sources = result.sources.data(), *next = ends.data();
  for_each(
      "place entries", runtime, graph.nodes, KOKKOS_LAMBDA(Size row) {
        rearrange_row(graph, how, row, [&](Index i, Index j, Index source) {
          const Index k = take_next(next + i);
          columns[k] = j;
          sources[k] = source;
        });
      });
  for_each(
      "sort entries", runtime, graph.nodes, KOKKOS_LAMBDA(Size row) {
        sort_entries(offsets[row + 1] - offsets[row], columns + offsets[row], sources + offsets[row]);
      });
  return result;
}

Index find_diagonals(Runtime& runtime, Graph& graph) {
  graph.diagonals = {runtime, graph.nodes, graph_label};
  Index* diagonals = graph.diagonals.data();
  const GraphView view = graph.view();
  return largest_of(
      "find diagonals", runtime, graph.nodes, -1, KOKKOS_LAMBDA(Size i)->Index {
        const auto row = static_cast<Index>(i);
        Index k = view.offsets[row];
        for (Index q = k; q < view.offsets[row + 1]; ++q) k += view.columns[q] < row;
        diagonals[row] = k;
        return k < view.offsets[row + 1] && view.columns[k] == row ? -1 : row;
      });
}

Buffer<Index> invert_order(Runtime& runtime, const Buffer<Index>& order) {
  Buffer<Index> inverse(runtime, order.size(), "ordering");
  Index *from = order.data(), *to = inverse.data();
  for_each(
      "invert order", runtime, order.size(), KOKKOS_LAMBDA(Size i) { to[from[i]] = static_cast<Index>(i); });
  return inverse;
}

Buffer<Index> pick(Runtime& runtime, const Buffer<Index>& list, const Buffer<Index>& places) {
  Buffer<Index> picked(runtime, places.size(), "ordering");
  Index *from = list.data(), *place = places.data(), *to = picked.data();
  for_each(
      "pick", runtime, places.size(), KOKKOS_LAMBDA(Size i) { to[i] = from ? from[place[i]] : place[i]; });
  return picked;
}

Buffer<Index> number_blocks(Runtime& runtime, std::span<const Index> starts, Index nodes, int node_size) {
  const Buffer<Index> copy(runtime, starts, "blocks");
  Buffer<Index> numbers(runtime, nodes, "blocks");
  Index *start = copy.data(), *number = numbers.data();
  const auto count = static_cast<Index>(starts.size());
  for_each(
      "number blocks", runtime, nodes, KOKKOS_LAMBDA(Size node) {
        Index low = 0, high = count;
        while (low < high) {
          const Index middle = low + (high - low) / 2;
          start[middle] <= node* node_size ? low = middle + 1 : high = middle;
        }
        number[node] = low;
      });
  return numbers;
}

}  // namespace mxp::portable::incomplete
