// Coarse nodes as independent sets of the strength graph. Priorities come from the nodes' global numbers, so the sets
// do not depend on the threads or the device.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// A node that is still undecided holds its priority.
using State = std::uint32_t;
constexpr State left_out = 0;
constexpr State chosen = ~State{0};

KOKKOS_INLINE_FUNCTION bool is_undecided(State state) { return state != left_out && state != chosen; }

/// A bijection of 31 bits, shifted clear of `left_out` and `chosen`.
KOKKOS_INLINE_FUNCTION State priority_of(Size node) {
  constexpr State mask = ~State{0} >> 1;
  State bits = node & mask;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 0x2c1b3c6d & mask;
  return bits + 1;
}

KOKKOS_INLINE_FUNCTION State highest_around(const CsrPattern& graph, Size node, const State* states) {
  State highest = states[node];
  for (Index k = graph.row_offsets[node]; k < graph.row_offsets[node + 1]; ++k) {
    const State state = states[graph.column_indices[k]];
    highest = state > highest ? state : highest;
  }
  return highest;
}

/// With room for the ghosts, which are left out until their states are shared.
Buffer<State> make_states(Runtime& runtime, const CsrPattern& graph) {
  Buffer<State> states(runtime, graph.columns, "independent set");
  states.zero();
  return states;
}

void share_states(const OtherRanks& ranks, State* states) {
  if (ranks.share) ranks.share(states);
}

struct CountUndecided {
  const State* states;

  KOKKOS_FUNCTION void operator()(Size i, Index& count) const { count += is_undecided(states[i]); }
};

/// Repeats a round until every node is decided. To ask that, a GPU must finish its queue, so it is not asked each time.
template <class Round>
void decide_all(Stream stream, Index nodes, const State* states, const OtherRanks& ranks, const Round& round) {
  for (int rounds = 4;; rounds = 2) {
    for (int k = 0; k < rounds; ++k) round();
    Index undecided = 0;
    Kokkos::parallel_reduce("count_undecided", range(stream, nodes), CountUndecided{states}, undecided);
    if (!(ranks.share ? ranks.any(undecided > 0) : undecided > 0)) return;
  }
}

CoarseNodes number_chosen(Runtime& runtime, const StrengthGraph& graph, const State* states) {
  const Index nodes = graph.edges.rows;
  CoarseNodes result{Buffer<Index>(runtime, graph.edges.columns, "coarse nodes")};
  Index* numbers = result.of_node.data();
  const std::uint8_t* is_isolated = graph.is_isolated.data();
  Kokkos::parallel_scan(
      "number_chosen", range(runtime.stream(), graph.edges.columns),
      KOKKOS_LAMBDA(Size i, Index & count, bool is_final) {
        const bool is_own = i < nodes, is_chosen = is_own && states[i] == chosen;
        if (is_final)
          numbers[i] = is_chosen ? count : is_own && is_isolated[i] ? CoarseNodes::isolated : CoarseNodes::none;
        count += is_chosen;
      },
      result.count);
  return result;
}

/// An undecided node becomes a root when it is the highest within two edges, and is left out when a root is that near.
void decide_roots(Stream stream, CsrPattern graph, State* states, State* near, const OtherRanks& ranks) {
  share_states(ranks, states);
  Kokkos::parallel_for(
      "look_near", range(stream, graph.rows), KOKKOS_LAMBDA(Size i) {
        if (is_undecided(near[i])) near[i] = highest_around(graph, i, states);
      });
  share_states(ranks, near);
  Kokkos::parallel_for(
      "look_far", range(stream, graph.rows), KOKKOS_LAMBDA(Size i) {
        if (!is_undecided(states[i])) return;
        const State highest = highest_around(graph, i, near);
        states[i] = highest == chosen ? left_out : highest == states[i] ? chosen : states[i];
      });
}

/// An undecided node becomes coarse unless an undecided one at the other end of an edge, in either direction, is
/// higher. Then the nodes that depend on a coarse one become fine. `losses` has the last round in which each node was
/// lower.
void decide_points(Stream stream, CsrPattern graph, State* states, State* losses, State round,
                   const OtherRanks& ranks) {
  const auto nodes = range(stream, graph.rows);
  share_states(ranks, states);
  Kokkos::parallel_for(
      "compare_points", nodes, KOKKOS_LAMBDA(Size i) {
        const State own = states[i];
        if (!is_undecided(own)) return;
        for (Index k = graph.row_offsets[i]; k < graph.row_offsets[i + 1]; ++k) {
          const Index other = graph.column_indices[k];
          if (states[other] != own) Kokkos::atomic_store(losses + (states[other] > own ? i : other), round);
        }
      });
  Kokkos::parallel_for(
      "choose_points", nodes, KOKKOS_LAMBDA(Size i) {
        if (is_undecided(states[i]) && losses[i] != round) states[i] = chosen;
      });
  share_states(ranks, states);
  Kokkos::parallel_for(
      "leave_points_out", nodes, KOKKOS_LAMBDA(Size i) {
        if (is_undecided(states[i]) && highest_around(graph, i, states) == chosen) states[i] = left_out;
      });
}

}  // namespace

CoarseNodes Multigrid::choose_roots(const StrengthGraph& graph, const OtherRanks& ranks) {
  const CsrPattern edges = graph.edges.pattern();
  const Buffer<State> state_buffer = make_states(runtime_, edges), near_buffer = make_states(runtime_, edges);
  State *states = state_buffer.data(), *near = near_buffer.data();
  const std::uint8_t* is_isolated = graph.is_isolated.data();
  const Size first = ranks.first_node;
  Kokkos::parallel_for(
      "draw_priorities", range(stream_, edges.rows),
      KOKKOS_LAMBDA(Size i) { near[i] = states[i] = is_isolated[i] ? left_out : priority_of(first + i); });
  decide_all(stream_, edges.rows, states, ranks, [&] { decide_roots(stream_, edges, states, near, ranks); });
  return number_chosen(runtime_, graph, states);
}

void Multigrid::grow_aggregates(const StrengthGraph& graph, CoarseNodes& aggregates) {
  const CsrPattern edges = graph.edges.pattern();
  Buffer<Index> grown(runtime_, edges.columns, "coarse nodes");
  const Index* before = aggregates.of_node.data();
  const std::uint8_t* strengths = graph.strengths.data();
  Index* after = grown.data();
  Kokkos::parallel_for(
      "grow_aggregates", range(stream_, edges.columns), KOKKOS_LAMBDA(Size i) {
        Index aggregate = before[i];
        if (i < edges.rows && aggregate == CoarseNodes::none) {
          int strongest = 0;
          for (Index k = edges.row_offsets[i]; k < edges.row_offsets[i + 1]; ++k) {
            const Index other = before[edges.column_indices[k]];
            const int strength = other < 0 ? 0 : strengths[k];
            aggregate = strength > strongest ? other : aggregate;
            strongest = Kokkos::max(strongest, strength);
          }
        }
        after[i] = aggregate;
      });
  aggregates.of_node = std::move(grown);
}

/// A node's priority is first the number of nodes that depend on it. Those on other ranks are taken to be the ones that
/// it depends on there.
CoarseNodes Multigrid::choose_coarse_points(const StrengthGraph& graph, const OtherRanks& ranks) {
  const CsrPattern edges = graph.edges.pattern();
  const Buffer<State> state_buffer = make_states(runtime_, edges), loss_buffer = make_states(runtime_, edges);
  Buffer<Index> dependent_buffer(runtime_, edges.rows, "dependent nodes");
  dependent_buffer.zero();
  State* states = state_buffer.data();
  Index* dependents = dependent_buffer.data();
  const std::uint8_t* is_isolated = graph.is_isolated.data();
  const Size first = ranks.first_node;
  const bool is_alone = has_one_thread();
  const auto nodes = range(stream_, edges.rows);
  Kokkos::parallel_for(
      "count_dependents", nodes, KOKKOS_LAMBDA(Size i) {
        for (Index k = edges.row_offsets[i]; k < edges.row_offsets[i + 1]; ++k)
          count_up(dependents + (edges.column_indices[k] < edges.rows ? edges.column_indices[k] : i), is_alone);
      });
  Kokkos::parallel_for(
      "rank_points", nodes, KOKKOS_LAMBDA(Size i) {
        const auto count = static_cast<State>(Kokkos::min(dependents[i], 254));
        states[i] = is_isolated[i] || count == 0 ? left_out : count << 24 | (priority_of(first + i) - 1) >> 7;
      });
  State round = 0;
  decide_all(stream_, edges.rows, states, ranks,
             [&] { decide_points(stream_, edges, states, loss_buffer.data(), ++round, ranks); });
  return number_chosen(runtime_, graph, states);
}

}  // namespace mxp::portable
