#include "module/incomplete_analysis.hpp"

#include <algorithm>

#include "api/error.hpp"
#include "dispatch/incomplete.hpp"
#include "dispatch/sparse.hpp"

namespace mxp::module {
namespace {

namespace steps = portable::incomplete;

void check_structure(const BlockPattern& pattern, const IncompleteStructure& structure) {
  dispatch::check_pattern(pattern);
  if (pattern.rows != pattern.columns) throw Error(Error::Kind::invalid, "only a square matrix can be factored");
  if (structure.fill_levels < 0) throw Error(Error::Kind::invalid, "the levels of fill cannot be negative");
  if (pattern.block_size > largest_factor_block) {
    throw Error(Error::Kind::unsupported, "incomplete factors have blocks of up to ", largest_factor_block, " rows");
  }
  if (structure.row_order.empty() && structure.column_order.empty()) return;
  for (const std::vector<std::int32_t>* order : {&structure.row_order, &structure.column_order}) {
    std::vector<bool> is_named(pattern.block_rows());
    for (const std::int32_t row : *order) {
      if (row >= 0 && row < pattern.block_rows()) is_named[row] = true;
    }
    if (order->size() != is_named.size() || std::ranges::count(is_named, false) > 0) {
      throw Error(Error::Kind::invalid, "the ordering is not a permutation of the matrix's rows");
    }
  }
}

/// Whether the blocks and the ordering of a scalar pattern leave each node of that size whole.
bool keeps_nodes(const IncompleteStructure& structure, int size) {
  if (size < 2 || size > largest_factor_block || structure.row_order != structure.column_order) return false;
  const std::vector<std::int32_t>& order = structure.row_order;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k % size == 0 ? order[k] % size != 0 : order[k] != order[k - 1] + 1) return false;
  }
  return std::ranges::all_of(structure.block_starts, [&](std::int32_t row) { return row % size == 0; });
}

Buffer<std::int32_t> order_of_nodes(Runtime& runtime, const std::vector<std::int32_t>& order, int entries_a_node) {
  std::vector<std::int32_t> nodes;
  for (std::size_t k = 0; k < order.size(); k += entries_a_node) nodes.push_back(order[k] / entries_a_node);
  return nodes.empty() ? Buffer<std::int32_t>() : Buffer<std::int32_t>(runtime, nodes, "ordering");
}

}  // namespace

IncompleteAnalysis::IncompleteAnalysis(Backend& backend, const BlockPattern& pattern,
                                       const IncompleteStructure& structure) {
  Runtime& runtime = backend.runtime;
  check_structure(pattern, structure);
  arrange(runtime, pattern, structure);
  if (const std::int32_t node = steps::find_diagonals(runtime, graph); node >= 0) {
    summary.row_without_diagonal = (rows.empty() ? node : read_back(runtime, rows.data() + node)) * summary.node_size;
    return;
  }
  if (structure.fill_levels > 0) graph = steps::add_fill(runtime, graph, structure.fill_levels);
  summary.entries = graph.columns.size() * summary.node_size * summary.node_size;
  plan_solves(backend, structure);
  summary.levels = schedule.levels();
}

void IncompleteAnalysis::arrange(Runtime& runtime, const BlockPattern& pattern, const IncompleteStructure& structure) {
  std::optional<steps::Graph> nodes;
  if (pattern.block_size == 1 && pattern.rows > 0 && keeps_nodes(structure, structure.node_size)) {
    nodes = steps::find_nodes(runtime, pattern, structure.node_size);
  }
  const int size = summary.node_size = nodes ? structure.node_size : pattern.block_size;
  const steps::GraphView given =
      nodes ? nodes->view() : steps::GraphView{pattern.block_rows(), pattern.row_offsets, pattern.column_indices};
  rows = order_of_nodes(runtime, structure.row_order, size / pattern.block_size);
  columns = order_of_nodes(runtime, structure.column_order, size / pattern.block_size);

  const bool has_blocks = !structure.block_starts.empty();
  if (rows.empty() && !has_blocks && !structure.is_symmetric && !structure.adds_diagonal) {
    graph = nodes ? std::move(*nodes) : steps::copy_graph(runtime, given, pattern.blocks());
    return;
  }
  using Entries = steps::Rearrangement::Entries;
  const Buffer<std::int32_t> new_rows = steps::invert_order(runtime, rows),
                             new_columns = steps::invert_order(runtime, columns);
  Buffer<std::int32_t> blocks;
  if (has_blocks) blocks = steps::number_blocks(runtime, structure.block_starts, given.nodes, size);
  graph = steps::rearrange(runtime, given,
                           {structure.is_symmetric ? Entries::mirrored_upper : Entries::all, new_rows.data(),
                            new_columns.data(), blocks.data(), structure.adds_diagonal});
}

void IncompleteAnalysis::reorder(Runtime& runtime, const Buffer<std::int32_t>& order) {
  const Buffer<std::int32_t> places = steps::invert_order(runtime, order);
  graph = steps::rearrange(runtime, graph.view(), {.new_row = places.data(), .new_column = places.data()});
  steps::find_diagonals(runtime, graph);
  rows = steps::pick(runtime, rows, order);
  columns = steps::pick(runtime, columns, order);
}

void IncompleteAnalysis::plan_solves(Backend& backend, const IncompleteStructure& structure) {
  Runtime& runtime = backend.runtime;
  const Device& device = backend.device;
  const int lanes = dispatch::lanes_of_factors(device, summary.node_size);
  const auto find_levels = [&](int enough_nodes) {
    return steps::find_levels(runtime, graph, structure.is_symmetric, enough_nodes);
  };

  std::optional<steps::Levels> levels;
  if (device.is_gpu || structure.solve == TriangularSolve::colors) levels = find_levels(0);
  summary.solve = structure.solve;
  if (structure.solve == TriangularSolve::automatic) {
    const dispatch::FactorShape shape{Size{graph.nodes} * summary.node_size, summary.entries,
                                      levels ? levels->count : 0, summary.node_size};
    summary.solve = dispatch::prefers_colors(device, shape) ? TriangularSolve::colors : TriangularSolve::levels;
  }
  if (levels && summary.solve == TriangularSolve::colors) {
    reorder(runtime, steps::order_by_color(runtime, *levels, dispatch::incomplete_colors));
    levels.reset();
  }

  if (!levels && lanes > 1) levels = find_levels(4 * lanes);  // the last slice of a level then adds about 10%
  schedule = levels && dispatch::are_levels_wide_enough(device, graph.nodes, levels->count)
                 ? steps::schedule_by_level(runtime, graph.view(), *levels, lanes)
                 : steps::schedule_in_order(runtime, graph.nodes);
}

}  // namespace mxp::module
