#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// The share of the diagonal below which the rest of a row does not need a coarse level.
constexpr double dominance = 0.05;

/// A matrix seen as a graph of nodes.
struct Nodes {
  DistributedCsr a;
  int size;
  const double* inverse_diagonal;

  /// Calls visit(neighbour, strength) in ascending order, by merging the node's rows.
  template <class Visit>
  KOKKOS_FUNCTION void for_neighbours(Index node, const Visit& visit) const {
    const Index* offsets = a.local.pattern.row_offsets + node * size;
    const Index* columns = a.local.pattern.column_indices;
    const auto squared = [&](int i, Index k) {
      const double value = a.local.values[k];
      return Kokkos::abs(value * inverse_diagonal[node * size + i] * (value * inverse_diagonal[columns[k]]));
    };
    if (size == 1) {
      for (Index k = offsets[0]; k < offsets[1]; ++k)
        visit(columns[k], Kokkos::sqrt(static_cast<float>(squared(0, k))));
      return;
    }
    Index cursors[largest_node];
    for (int i = 0; i < size; ++i) cursors[i] = offsets[i];
    while (true) {
      Index least = a.local.pattern.columns;
      for (int i = 0; i < size; ++i) {
        if (cursors[i] < offsets[i + 1]) least = Kokkos::min(least, columns[cursors[i]]);
      }
      if (least == a.local.pattern.columns) return;
      const Index neighbour = least / size;
      double squares = 0;
      for (int i = 0; i < size; ++i) {
        for (Index& k = cursors[i]; k < offsets[i + 1] && columns[k] < (neighbour + 1) * size; ++k)
          squares += squared(i, k);
      }
      visit(neighbour, Kokkos::sqrt(static_cast<float>(squares)));
    }
  }

  KOKKOS_FUNCTION bool is_isolated(Index node) const {
    for (Index row = node * size; row < (node + 1) * size; ++row) {
      if (magnitude_of_row(a, row) * Kokkos::abs(inverse_diagonal[row]) > 1 + dominance) return false;
    }
    return true;
  }
};

struct CountStrong {
  Nodes nodes;
  float threshold;
  float* cutoffs;
  std::uint8_t* is_isolated;
  Index* counts;

  KOKKOS_FUNCTION void operator()(Size index) const {
    const auto node = static_cast<Index>(index);
    float strongest = 0;
    nodes.for_neighbours(node, [&](Index other, float strength) {
      if (other != node) strongest = Kokkos::max(strongest, strength);
    });
    const float cutoff = cutoffs[node] = threshold * strongest;
    Index count = 0;
    nodes.for_neighbours(node, [&](Index other, float strength) { count += other == node || strength > cutoff; });
    counts[node] = count;
    is_isolated[node] = nodes.is_isolated(node);
  }
};

struct ListStrong {
  Nodes nodes;
  const float* cutoffs;
  const Index* offsets;
  Index* neighbours;
  float* strengths;

  KOKKOS_FUNCTION void operator()(Size index) const {
    const auto node = static_cast<Index>(index);
    Index k = offsets[node];
    nodes.for_neighbours(node, [&](Index other, float strength) {
      if (other != node && !(strength > cutoffs[node])) return;
      neighbours[k] = other;
      strengths[k++] = other == node ? 0 : strength;
    });
  }
};

/// A node that is still undecided holds its priority, which no other node has.
using State = std::uint32_t;
constexpr State left_out = 0;
constexpr State root = ~State{0};

/// A bijection of 31 bits, shifted clear of the two verdicts.
KOKKOS_INLINE_FUNCTION State priority_of(Index node) {
  constexpr State mask = ~State{0} >> 1;
  State bits = node;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 0x2c1b3c6d & mask;
  return bits + 1;
}

KOKKOS_INLINE_FUNCTION State highest_around(const CsrPattern& graph, Size node, const State* states) {
  State highest = states[node];
  for (Index k = graph.row_offsets[node]; k < graph.row_offsets[node + 1]; ++k) {
    highest = Kokkos::max(highest, states[graph.column_indices[k]]);
  }
  return highest;
}

/// An undecided node becomes a root when it is the highest within two edges, and is left out when a root is that near.
Buffer<State> choose_roots(Runtime& runtime, CsrPattern graph, const std::uint8_t* is_isolated) {
  Buffer<State> state_buffer(runtime, graph.rows, "independent set"),
      near_buffer(runtime, graph.rows, "independent set");
  State *states = state_buffer.data(), *near = near_buffer.data();
  const auto nodes = range(runtime.stream(), graph.rows);
  Kokkos::parallel_for(
      "draw_priorities", nodes, KOKKOS_LAMBDA(Size i) {
        states[i] = is_isolated[i] ? left_out : priority_of(static_cast<Index>(i));
        near[i] = is_isolated[i] ? left_out : 1;
      });
  for (Size undecided = graph.rows; undecided > 0;) {
    Kokkos::parallel_for(
        "look_near", nodes, KOKKOS_LAMBDA(Size i) {
          if (near[i] != root && near[i] != left_out) near[i] = highest_around(graph, i, states);
        });
    Kokkos::parallel_reduce(
        "look_far", nodes,
        KOKKOS_LAMBDA(Size i, Size & count) {
          if (states[i] == root || states[i] == left_out) return;
          const State highest = highest_around(graph, i, near);
          if (highest == root || highest == states[i]) {
            states[i] = highest == root ? left_out : root;
          } else {
            ++count;
          }
        },
        undecided);
  }
  return state_buffer;
}

/// Each node without an aggregate takes that of its strongest neighbour with one.
void join_neighbours(Stream stream, CsrPattern graph, const float* strengths, const std::uint8_t* is_isolated,
                     const Index* before, Index* after) {
  Kokkos::parallel_for(
      "join_neighbours", range(stream, graph.rows), KOKKOS_LAMBDA(Size i) {
        after[i] = before[i];
        if (before[i] >= 0 || is_isolated[i]) return;
        float strongest = -1;
        for (Index k = graph.row_offsets[i]; k < graph.row_offsets[i + 1]; ++k) {
          const Index aggregate = before[graph.column_indices[k]];
          if (aggregate < 0 || strengths[k] <= strongest) continue;
          strongest = strengths[k];
          after[i] = aggregate;
        }
      });
}

}  // namespace

StrengthGraph Multigrid::find_strong(const DistributedCsr& a, int node_size, const double* inverse_diagonal,
                                     double threshold) {
  const Index count = a.local.pattern.rows / node_size;
  const Nodes nodes{a, node_size, inverse_diagonal};
  StrengthGraph graph{.edges = start_rows(runtime_, count, count), .is_isolated = {runtime_, count, "isolated nodes"}};
  const Buffer<float> cutoffs(runtime_, count, "strength cutoffs");
  Index* offsets = graph.edges.row_offsets.data();
  Kokkos::parallel_for(
      "count_strong", range(stream_, count),
      CountStrong{nodes, static_cast<float>(threshold), cutoffs.data(), graph.is_isolated.data(), offsets});
  lay_out_rows(runtime_, graph.edges);
  graph.strengths = Buffer<float>(runtime_, graph.edges.column_indices.size(), "strengths");
  Kokkos::parallel_for(
      "list_strong", range(stream_, count),
      ListStrong{nodes, cutoffs.data(), offsets, graph.edges.column_indices.data(), graph.strengths.data()});
  return graph;
}

Size Multigrid::count_isolated(const DistributedCsr& a, int node_size, const double* inverse_diagonal) {
  const Nodes nodes{a, node_size, inverse_diagonal};
  Size total = 0;
  Kokkos::parallel_reduce(
      "count_isolated", range(stream_, a.local.pattern.rows / node_size),
      KOKKOS_LAMBDA(Size node, Size & count) { count += nodes.is_isolated(static_cast<Index>(node)); }, total);
  return total;
}

OwnedCsr Multigrid::aggregate(const StrengthGraph& graph) {
  const CsrPattern edges = graph.edges.pattern();
  const auto nodes = range(stream_, edges.rows);
  const Buffer<State> state_buffer = choose_roots(runtime_, edges, graph.is_isolated.data());
  const Buffer<Index> first(runtime_, edges.rows, "aggregates"), second(runtime_, edges.rows, "aggregates");
  const State* states = state_buffer.data();
  Index* aggregate_of = first.data();

  Kokkos::parallel_for(
      "mark_roots", nodes, KOKKOS_LAMBDA(Size i) { aggregate_of[i] = states[i] == root; });
  const auto count = static_cast<Index>(accumulate(stream_, edges.rows, aggregate_of));
  Kokkos::parallel_for(
      "number_roots", nodes, KOKKOS_LAMBDA(Size i) {
        if (states[i] != root) aggregate_of[i] = -1;
      });
  join_neighbours(stream_, edges, graph.strengths.data(), graph.is_isolated.data(), aggregate_of, second.data());
  join_neighbours(stream_, edges, graph.strengths.data(), graph.is_isolated.data(), second.data(), aggregate_of);

  OwnedCsr aggregates = start_rows(runtime_, edges.rows, count);
  Index* offsets = aggregates.row_offsets.data();
  Kokkos::parallel_for(
      "count_members", nodes, KOKKOS_LAMBDA(Size i) { offsets[i] = aggregate_of[i] >= 0; });
  lay_out_rows(runtime_, aggregates);
  Index* columns = aggregates.column_indices.data();
  Kokkos::parallel_for(
      "list_members", nodes, KOKKOS_LAMBDA(Size i) {
        if (aggregate_of[i] >= 0) columns[offsets[i]] = aggregate_of[i];
      });
  return aggregates;
}

}  // namespace mxp::portable
