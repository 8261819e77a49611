// The elimination tree of a graph whose vertices are eliminated in the order of their numbers.
#pragma once

#include "solvers/direct/sparse/graph.hpp"

namespace mxp::multifrontal {

struct EliminationTree {
  Indices parents;    ///< -1 for a root
  Indices postorder;  ///< the vertices, each subtree together and ended by its root
  Indices counts;     ///< the weight of each vertex's column of the factor, its own included
};

/// By the algorithms of Liu, and of Gilbert, Ng and Peyton, whose time is almost linear in the edges.
EliminationTree find_elimination_tree(const Graph& graph);

}  // namespace mxp::multifrontal
