// The symbolic factorization: which unknowns each front eliminates, and which rows it has.
#pragma once

#include <functional>

#include "api/front_layout.hpp"
#include "solvers/direct/sparse/graph.hpp"

namespace mxp::multifrontal {

/// The choices of pivots that are made before the ordering. One list at most is not empty.
struct PivotPlan {
  Indices column_of_row;  ///< the entries that are moved to the diagonal
  Indices partners;       ///< of each unknown in a 2 x 2 pivot, or -1
};

/// Gives a graph's vertices in the order of their elimination. `vertex_of_row` tells what they stand for.
using Ordering = std::function<Indices(const Graph& graph, const Indices& vertex_of_row)>;

/// As in Fronts.
struct FrontRows {
  Indices positions, in_parent;
};

class AssemblyTree {
 public:
  /// Its time and memory are almost linear in the entries of the matrix, whatever the fill.
  AssemblyTree(const Lists& rows, const PivotPlan& plan, const Ordering& ordering);

  /// Children come before their parent. Only the sizes, `first`, `parent` and `rows` are set.
  std::vector<Front> fronts;
  Indices row_positions, column_positions;

  Size rows_of_fronts() const { return fronts.back().rows + fronts.back().order; }
  /// Can be called once.
  FrontRows take_rows();

 private:
  void number_vertices(const Lists& vertices_of_fronts);

  Graph graph_;
  Indices sequence_;   ///< its vertices, in the order of their positions
  Indices positions_;  ///< of each vertex's first unknown
  Indices owners_;     ///< the front of each vertex
};

}  // namespace mxp::multifrontal
