#include "portable/incomplete/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "portable/incomplete/loops.hpp"
#include "portable/scramble.hpp"
#include "portable/sorting/sorting.hpp"

namespace mxp::portable::incomplete {
namespace {

constexpr const char* schedule_label = "levels of incomplete factors";

/// Shorter runs would only add padding, since the vectors of this many nodes fit in the first cache.
constexpr Index shortest_run = 2048;

Index find_levels_in_order(const GraphView& graph, int enough_nodes, Index* levels) {
  std::fill_n(levels, graph.nodes, 0);
  Index count = 0, first_level = 0, first_node = 0;
  for (Index node = 0; node < graph.nodes; ++node) {
    const Index run = node - first_node;
    if (enough_nodes > 0 && run >= shortest_run && run >= Size{enough_nodes} * (count - first_level)) {
      first_level = count;
      first_node = node;
    }
    Index level = std::max(levels[node], first_level);
    for (Index k = graph.offsets[node]; k < graph.diagonals[node]; ++k) {
      level = std::max(level, levels[graph.columns[k]] + 1);
    }
    for (Index k = graph.diagonals[node] + 1; k < graph.offsets[node + 1]; ++k) {
      levels[graph.columns[k]] = std::max(levels[graph.columns[k]], level + 1);
    }
    levels[node] = level;
    count = std::max(count, level + 1);
  }
  return count;
}

/// For a symmetric pattern. Each thread waits for the levels of its node's earlier neighbours. A team takes its nodes
/// when it starts, so it only waits for teams that have started too.
Index find_levels_at_once(Runtime& runtime, const GraphView& graph, Index* levels) {
  constexpr int team_size = 128;
  Buffer<Index> taken(runtime, 1, schedule_label);
  taken.zero();
  Index* next_team = taken.data();
  for_each(
      "forget levels", runtime, graph.nodes, KOKKOS_LAMBDA(Size node) { levels[node] = -1; });
  Kokkos::parallel_for(
      "find levels", TeamPolicy(space(runtime.stream()), ceil_div(graph.nodes, team_size), team_size),
      KOKKOS_LAMBDA(const Team& team) {
        Index number = 0;
        Kokkos::single(
            Kokkos::PerTeam(team), [&](Index& mine) { mine = take_next(next_team); }, number);
        const Index node = number * team_size + team.team_rank();
        if (node >= graph.nodes) return;
        volatile Index* known = levels;
        Index k = graph.offsets[node], column = graph.columns[k], level = 0;
        for (bool is_done = false; !is_done;) {
          for (Index found = 0; column < node && (found = known[column]) >= 0; column = graph.columns[++k]) {
            level = Kokkos::max(level, found + 1);
          }
          is_done = column == node;
          if (is_done) known[node] = level;
        }
      });
  return largest_of(
      "count levels", runtime, graph.nodes, 0, KOKKOS_LAMBDA(Size node)->Index { return levels[node] + 1; });
}

bool has_symmetric_pattern(Runtime& runtime, const GraphView& graph) {
  const auto lacks_partner = KOKKOS_LAMBDA(Size row)->Index {
    for (Index k = graph.offsets[row]; k < graph.offsets[row + 1]; ++k) {
      if (graph.find(graph.columns[k], row) < 0) return 1;
    }
    return 0;
  };
  return !largest_of("check symmetry", runtime, graph.nodes, 0, lacks_partner);
}

/// By level, and within a level by length, which keeps the padding small.
Buffer<Index> sort_by_level(Runtime& runtime, const GraphView& graph, const Levels& levels) {
  const std::uint32_t lengths = levels.count < 1 << 26 ? 64 : 1;
  const Buffer<std::uint32_t> keys(runtime, graph.nodes, schedule_label);
  std::uint32_t* key = keys.data();
  const Index* level = levels.of_node.data();
  for_each(
      "sort by level", runtime, graph.nodes, KOKKOS_LAMBDA(Size node) {
        key[node] = level[node] * lengths + Kokkos::min<std::uint32_t>(graph.steps(node, false), lengths - 1);
      });
  return order_of_keys(runtime, keys, levels.count * lengths);
}

}  // namespace

Levels find_levels(Runtime& runtime, const Graph& graph, bool is_symmetric, int enough_nodes) {
  Levels levels{0, {runtime, graph.nodes, schedule_label}};
  if (!on_gpu) {
    levels.count = find_levels_in_order(graph.view(), enough_nodes, levels.of_node.data());
  } else if (is_symmetric || has_symmetric_pattern(runtime, graph.view())) {
    levels.count = find_levels_at_once(runtime, graph.view(), levels.of_node.data());
  } else {
    const Graph both = rearrange(runtime, graph.view(), {.entries = Rearrangement::Entries::symmetrized});
    levels.count = find_levels_at_once(runtime, both.view(), levels.of_node.data());
  }
  return levels;
}

/// This is the cyclic multicoloring of Nakajima, which keeps the order of most neighbours. Levels of one color may be
/// coupled, so they are shuffled, lest they form one long chain.
Buffer<Index> order_by_color(Runtime& runtime, const Levels& levels, int colors) {
  std::vector<Index> sequence(levels.count), places(levels.count);
  std::iota(sequence.begin(), sequence.end(), 0);
  const auto rank = [&](Index level) { return std::pair(level % colors, scramble(scramble(level))); };
  std::sort(sequence.begin(), sequence.end(), [&](Index a, Index b) { return rank(a) < rank(b); });
  for (Index place = 0; place < levels.count; ++place) places[sequence[place]] = place;

  const Buffer<Index> place_of_level(runtime, places, schedule_label);
  const Buffer<std::uint32_t> keys(runtime, levels.of_node.size(), schedule_label);
  std::uint32_t* key = keys.data();
  const Index *level = levels.of_node.data(), *place = place_of_level.data();
  for_each(
      "sort by color", runtime, keys.size(), KOKKOS_LAMBDA(Size node) { key[node] = place[level[node]]; });
  return order_of_keys(runtime, keys, levels.count);
}

Schedule schedule_by_level(Runtime& runtime, const GraphView& graph, const Levels& levels, int lanes) {
  const Buffer<Index> sorted = sort_by_level(runtime, graph, levels);
  Buffer<Index> first_nodes(runtime, levels.count + 1, schedule_label);
  first_nodes.zero();
  const Index *node_of = sorted.data(), *level_of = levels.of_node.data(), nodes = graph.nodes;
  Index* first = first_nodes.data();
  for_each(
      "find ends of levels", runtime, nodes, KOKKOS_LAMBDA(Size i) {
        const Index level = level_of[node_of[i]];
        if (i + 1 == nodes || level_of[node_of[i + 1]] != level) first[level + 1] = static_cast<Index>(i + 1);
      });

  Schedule schedule{.lanes = lanes, .first_slices = {0}};
  const std::vector<Index> firsts = first_nodes.to_host();
  for (Index level = 0; level < levels.count; ++level) {
    schedule.first_slices.push_back(schedule.slices += ceil_div(firsts[level + 1] - firsts[level], lanes));
  }
  require_factor_fits(Size{schedule.slices} * lanes);
  schedule.node_at = {runtime, schedule.slices * lanes, schedule_label};
  schedule.position_of = {runtime, nodes, schedule_label};
  const Buffer<Index> first_slices(runtime, schedule.first_slices, schedule_label);
  Index *node_at = schedule.node_at.data(), *position_of = schedule.position_of.data(), *slice = first_slices.data();
  for_each(
      "place nodes", runtime, nodes, KOKKOS_LAMBDA(Size i) {
        const Index node = node_of[i], level = level_of[node];
        const Index position = position_of[node] = slice[level] * lanes + static_cast<Index>(i) - first[level];
        const Index end = i + 1 == first[level + 1] ? slice[level + 1] * lanes : position + 1;
        for (Index p = position; p < end; ++p) node_at[p] = node;
      });
  return schedule;
}

Schedule schedule_in_order(Runtime& runtime, Index nodes) {
  std::vector<Index> order(nodes);
  std::iota(order.begin(), order.end(), 0);
  return {
      .slices = nodes, .node_at = {runtime, order, schedule_label}, .position_of = {runtime, order, schedule_label}};
}

SlicedTriangle slice_triangle(Runtime& runtime, const GraphView& graph, const Schedule& schedule, bool is_upper) {
  const char* label = "indices of incomplete factors";
  const int lanes = schedule.lanes;
  const Index *node_at = schedule.node_at.data(), *position_of = schedule.position_of.data();
  SlicedTriangle triangle{.slices = {runtime, schedule.slices, label}};
  const Buffer<Index> steps(runtime, schedule.slices, label), high_steps(runtime, schedule.slices, label);
  triangular::Slice* slices = triangle.slices.data();
  Index *first = steps.data(), *first_high = high_steps.data();
  for_each(
      "measure slices", runtime, schedule.slices, KOKKOS_LAMBDA(Size number) {
        Index longest = 0, least = std::numeric_limits<Index>::max(), greatest = 0;
        for (int lane = 0; lane < lanes; ++lane) {
          const Index node = node_at[number * lanes + lane];
          longest = Kokkos::max(longest, graph.steps(node, is_upper));
          for (Index step = 0; step < graph.steps(node, is_upper); ++step) {
            const Index position = position_of[graph.columns[graph.entry(node, is_upper, step)]];
            least = Kokkos::min(least, position);
            greatest = Kokkos::max(greatest, position);
          }
        }
        const bool is_wide = greatest - least > 0xffff;
        slices[number] = {.steps = longest, .origin = least, .first_high_step = is_wide ? 0 : -1};
        first[number] = longest;
        first_high[number] = is_wide ? longest : 0;
      });
  triangle.steps = accumulate(runtime.stream(), schedule.slices, first);
  triangle.low = {runtime, triangle.steps * lanes, label};
  triangle.high = {runtime, accumulate(runtime.stream(), schedule.slices, first_high) * lanes, label};
  for_each(
      "place slices", runtime, schedule.slices, KOKKOS_LAMBDA(Size number) {
        slices[number].first_step = first[number];
        if (slices[number].first_high_step >= 0) slices[number].first_high_step = first_high[number];
      });

  std::uint16_t *low = triangle.low.data(), *high = triangle.high.data();
  for_each(
      "store indices", runtime, schedule.node_at.size(), KOKKOS_LAMBDA(Size i) {
        const Index position = static_cast<Index>(i), lane = position % lanes, node = node_at[position];
        const triangular::Slice slice = slices[position / lanes];
        for (Index step = 0, own = graph.steps(node, is_upper); step < slice.steps; ++step) {
          const Index distance =
              step < own ? position_of[graph.columns[graph.entry(node, is_upper, step)]] - slice.origin : 0;
          low[(Size{slice.first_step} + step) * lanes + lane] = distance & 0xffff;
          if (slice.first_high_step >= 0) high[(Size{slice.first_high_step} + step) * lanes + lane] = distance >> 16;
        }
      });
  return triangle;
}

}  // namespace mxp::portable::incomplete
