// The order in which nodes are factored and solved, and the slices that follow from it.
#pragma once

#include <vector>

#include "portable/incomplete/graphs.hpp"

namespace mxp::portable::incomplete {

/// Each node's level is above those of the earlier nodes to which its row or its column couples it. So one set of
/// levels serves L, U and their transposes.
struct Levels {
  Index count = 0;
  Buffer<Index> of_node;
};

/// The fewest levels, unless `enough_nodes` is positive, which only a CPU heeds. It then finishes each run of nodes
/// before the next, where a run ends once its levels hold that many nodes on average. The vectors then stay in cache.
Levels find_levels(Runtime& runtime, const Graph& graph, bool is_symmetric, int enough_nodes);

/// The nodes in the order of their colors, where a node's color is its level modulo `colors`.
Buffer<Index> order_by_color(Runtime& runtime, const Levels& levels, int colors);

struct Schedule {
  int lanes = 1;
  Index slices = 0;
  std::vector<Index> first_slices;  ///< of each level, and the end; empty if the nodes are taken one by one
  Buffer<Index> node_at, position_of;

  Index levels() const { return first_slices.empty() ? 0 : static_cast<Index>(first_slices.size()) - 1; }
};

Schedule schedule_by_level(Runtime& runtime, const GraphView& graph, const Levels& levels, int lanes);
/// For a CPU.
Schedule schedule_in_order(Runtime& runtime, Index nodes);

/// The compressed indices of L or U.
struct SlicedTriangle {
  Size steps = 0;
  Buffer<triangular::Slice> slices;
  Buffer<std::uint16_t> low, high;

  triangular::Triangle with_values(void* values) const { return {slices.data(), low.data(), high.data(), values}; }
  Size bytes() const { return static_cast<Size>(slices.bytes() + low.bytes() + high.bytes()); }
};

SlicedTriangle slice_triangle(Runtime& runtime, const GraphView& graph, const Schedule& schedule, bool is_upper);

}  // namespace mxp::portable::incomplete
