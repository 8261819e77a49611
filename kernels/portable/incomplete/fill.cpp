// The pattern of ILU(k). An entry of the matrix has level 0, and an update through the pivot m gives the entry (i, j)
// the level lev(i, m) + lev(m, j) + 1 (Saad, Definition 10.5). Entries above level k are dropped.
#include <algorithm>
#include <functional>
#include <queue>

#include "portable/incomplete/graphs.hpp"
#include "portable/incomplete/loops.hpp"

namespace mxp::portable::incomplete {
namespace {

constexpr const char* fill_label = "pattern of incomplete factors";
constexpr Index absent = std::numeric_limits<Index>::max();

/// Row by row on the host, with a dense array of the present row's levels.
Graph fill_in_order(Runtime& runtime, const Graph& graph, int most) {
  const std::vector<Index> a_offsets = graph.offsets.to_host(), a_columns = graph.columns.to_host(),
                           a_sources = graph.sources.to_host();
  std::vector<Index> offsets{0}, columns, sources, levels, diagonals, level_in(graph.nodes, absent), upper;
  std::priority_queue<Index, std::vector<Index>, std::greater<>> pivots;
  for (Index row = 0; row < graph.nodes; ++row) {
    const auto enter = [&](Index column, Index level) {
      if (level_in[column] == absent) column < row ? pivots.push(column) : upper.push_back(column);
      level_in[column] = std::min(level_in[column], level);
    };
    Index next_of_a = a_offsets[row];
    const auto append = [&](Index column) {
      const Index level = std::exchange(level_in[column], absent), k = level == 0 ? next_of_a++ : triangular::no_source;
      columns.push_back(column);
      levels.push_back(level);
      sources.push_back(level > 0 || a_sources.empty() ? k : a_sources[k]);
    };

    for (Index k = a_offsets[row]; k < a_offsets[row + 1]; ++k) enter(a_columns[k], 0);
    while (!pivots.empty()) {
      const Index pivot = pivots.top(), through = level_in[pivot] + 1;
      pivots.pop();
      for (Index q = diagonals[pivot] + 1; through <= most && q < offsets[pivot + 1]; ++q) {
        if (levels[q] <= most - through) enter(columns[q], through + levels[q]);
      }
      append(pivot);
    }
    diagonals.push_back(static_cast<Index>(columns.size()));
    std::sort(upper.begin(), upper.end());
    for (const Index column : upper) append(column);
    upper.clear();
    require_factor_fits(std::ssize(columns));
    offsets.push_back(static_cast<Index>(columns.size()));
  }
  return {graph.nodes,
          {runtime, offsets, fill_label},
          {runtime, columns, fill_label},
          {runtime, sources, fill_label},
          {runtime, diagonals, fill_label}};
}

/// A thread merges the rows of so many pivots at most. It keeps a place in each.
constexpr int most_pivots = 64;

/// The graph with all entries up to some level, and the level of each; null levels are 0.
struct PartialFill {
  GraphView graph;
  const Index* levels;

  KOKKOS_INLINE_FUNCTION Index level(Index k) const { return levels ? levels[k] : 0; }

  /// Calls emit(column, level, source) in ascending order, for the row's entries and for its fill of the next level.
  template <class Emit>
  KOKKOS_INLINE_FUNCTION void merge(Index row, Index next_level, const Emit& emit) const {
    Index places[most_pivots], ends[most_pivots], wanted[most_pivots];
    int pivots = 0;
    for (Index k = graph.offsets[row]; k < graph.diagonals[row]; ++k, ++pivots) {
      places[pivots] = graph.diagonals[graph.columns[k]] + 1;
      ends[pivots] = graph.offsets[graph.columns[k] + 1];
      wanted[pivots] = next_level - 1 - level(k);
    }
    for (Index own = graph.offsets[row], last = -1;;) {
      const Index known = own < graph.offsets[row + 1] ? graph.columns[own] : absent;
      Index column = known;
      for (int p = 0; p < pivots; ++p) {
        Index& q = places[p];
        while (q < ends[p] && (graph.columns[q] <= last || level(q) != wanted[p])) ++q;
        if (q < ends[p]) column = Kokkos::min(column, graph.columns[q]);
      }
      if (column == absent) return;
      if (column == known) {
        emit(column, level(own), graph.source(own));
        ++own;
      } else {
        emit(column, next_level, triangular::no_source);
      }
      last = column;
    }
  }
};

/// Adds one level to all rows at once. Nothing if a row has too many pivots.
std::optional<Graph> fill_one_level(Runtime& runtime, const GraphView& graph, Buffer<Index>& levels, int next_level) {
  const PartialFill known{graph, levels.data()};
  const auto pivots = KOKKOS_LAMBDA(Size row)->Index { return graph.steps(row, false); };
  if (largest_of("count pivots", runtime, graph.nodes, 0, pivots) > most_pivots) return std::nullopt;

  Graph filled{graph.nodes, {runtime, graph.nodes + 1, fill_label}};
  Index* offsets = filled.offsets.data();
  filled.offsets.zero();
  for_each(
      "count fill", runtime, graph.nodes, KOKKOS_LAMBDA(Size row) {
        Index count = 0;
        known.merge(row, next_level, [&](Index, Index, Index) { ++count; });
        offsets[row] = count;
      });
  const Size entries = accumulate(runtime.stream(), graph.nodes + 1, offsets);
  require_factor_fits(entries);

  Buffer<Index> new_levels(runtime, entries, fill_label);
  filled.columns = {runtime, entries, fill_label};
  filled.sources = {runtime, entries, fill_label};
  Index *columns = filled.columns.data(), *sources = filled.sources.data(), *level_of = new_levels.data();
  for_each(
      "place fill", runtime, graph.nodes, KOKKOS_LAMBDA(Size row) {
        Index k = offsets[row];
        known.merge(row, next_level, [&](Index column, Index level, Index source) {
          columns[k] = column;
          level_of[k] = level;
          sources[k++] = source;
        });
      });
  find_diagonals(runtime, filled);
  levels = std::move(new_levels);
  return filled;
}

/// A GPU does a pass for each level, so it leaves deep fill to the host.
constexpr int most_levels_on_gpu = 8;

}  // namespace

Graph add_fill(Runtime& runtime, const Graph& graph, int levels) {
  std::optional<Graph> filled;
  Buffer<Index> level_of_entries;
  for (int level = 1; on_gpu && levels <= most_levels_on_gpu && level <= levels; ++level) {
    filled = fill_one_level(runtime, filled ? filled->view() : graph.view(), level_of_entries, level);
    if (!filled) break;
  }
  return filled ? std::move(*filled) : fill_in_order(runtime, graph, levels);
}

}  // namespace mxp::portable::incomplete
