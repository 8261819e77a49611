// The symbolic steps of an incomplete factorization, from the pattern of a matrix to that of its factors.
#pragma once

#include <optional>
#include <span>

#include "api/buffer.hpp"
#include "triangular/graph.hpp"

namespace mxp::portable::incomplete {

using triangular::GraphView;
using triangular::Index;

struct Graph {
  Index nodes = 0;
  Buffer<Index> offsets, columns, sources, diagonals;

  GraphView view() const { return {nodes, offsets.data(), columns.data(), sources.data(), diagonals.data()}; }
};

/// The graph of a scalar pattern's blocks of that size, if all of them are full.
std::optional<Graph> find_nodes(Runtime& runtime, const CsrPattern& pattern, int node_size);

Graph copy_graph(Runtime& runtime, const GraphView& graph, Size entries);

struct Rearrangement {
  enum class Entries {
    all,
    transposed,
    mirrored_upper,  ///< the upper triangle and its transpose
    symmetrized,     ///< all, and the transpose of each that lacks one
  };

  Entries entries = Entries::all;
  const Index* new_row = nullptr;  ///< for each row; null for the same number
  const Index* new_column = nullptr;
  const Index* block_of = nullptr;  ///< for each node; if given, entries between two blocks are left out
  bool adds_diagonal = false;
};

/// The entries keep their sources.
Graph rearrange(Runtime& runtime, const GraphView& graph, const Rearrangement& how);

/// Sets the graph's diagonals. Returns the last row that has none, or -1.
Index find_diagonals(Runtime& runtime, Graph& graph);

/// The pattern of ILU(levels), for a graph that has all its diagonal entries.
Graph add_fill(Runtime& runtime, const Graph& graph, int levels);

/// Throws if 32-bit offsets cannot count so many entries.
void require_factor_fits(Size entries);

// Lists of nodes

Buffer<Index> invert_order(Runtime& runtime, const Buffer<Index>& order);
/// list[places[i]] for each i, where an empty list is the identity.
Buffer<Index> pick(Runtime& runtime, const Buffer<Index>& list, const Buffer<Index>& places);
/// For each node, how many of the ascending rows `starts` lie at or before its first row.
Buffer<Index> number_blocks(Runtime& runtime, std::span<const Index> starts, Index nodes, int node_size);

}  // namespace mxp::portable::incomplete
