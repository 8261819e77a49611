#include "solvers/direct/sparse/assembly_tree.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "solvers/direct/sparse/elimination_tree.hpp"

namespace mxp::multifrontal {
namespace {

/// Joins the two unknowns of a 2 x 2 pivot, and consecutive rows with one pattern, such as those of a node of a mesh.
/// Returns how many vertices that makes.
int group_rows(const Lists& rows, const Indices& partners, Indices& vertex_of_row) {
  const auto partner_of = [&](int i) { return partners.empty() ? -1 : partners[i]; };
  int vertices = 0;
  vertex_of_row.resize(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    const bool repeats = i > 0 && partner_of(i - 1) < 0 && std::ranges::equal(rows[i], rows[i - 1]);
    const int like = partner_of(i) >= 0 ? partner_of(i) : repeats ? i - 1 : i;
    vertex_of_row[i] = like < i ? vertex_of_row[like] : vertices++;
  }
  return vertices;
}

/// The fronts as they grow from single vertices. Each is named by its last vertex.
class Amalgamation {
 public:
  explicit Amalgamation(const Graph& graph)
      : tree_(find_elimination_tree(graph)), pivots_(graph.weights), heads_(graph.size()) {
    std::iota(heads_.begin(), heads_.end(), 0);
    for (int v = 0; v < graph.size(); ++v) updates_.push_back(tree_.counts[v] - pivots_[v]);
    merge_where([](double zeros, double, double) { return zeros == 0; });
    merge_where(is_worth_its_zeros);
  }

  /// In postorder. `owners` receives the front of each vertex.
  std::vector<Front> fronts(Indices& owners) const {
    std::vector<Front> list;
    owners.resize(heads_.size());
    for (const int v : tree_.postorder) {
      if (heads_[v] != v) continue;
      owners[v] = static_cast<int>(list.size());
      list.push_back({.pivots = pivots_[v], .order = pivots_[v] + updates_[v], .parent = tree_.parents[v]});
    }
    for (std::size_t v = 0; v < owners.size(); ++v) owners[v] = owners[heads_[v]];
    for (Front& front : list) front.parent = front.parent < 0 ? -1 : owners[front.parent];
    return list;
  }

 private:
  /// Costs are in units of adding one entry to a parent. A zero is read by every solve and takes part in the updates. A
  /// front of its own has a fixed cost too.
  static bool is_worth_its_zeros(double zeros, double order, double child_update) {
    return zeros * (8 + order / 64) < 300 + child_update * child_update / 2;
  }

  /// From the leaves up, and of each front's children first those that add the fewest zeros for each pivot.
  void merge_where(bool (*should_merge)(double zeros, double order, double child_update)) {
    const int n = static_cast<int>(heads_.size());
    Indices parents(n, -1);
    for (int v = 0; v < n; ++v) {
      if (heads_[v] == v && tree_.parents[v] >= 0) parents[v] = heads_[tree_.parents[v]];
    }
    Lists children = group_by(parents, n);
    for (int v = 0; v < n; ++v) {
      std::sort(children.entries.begin() + children.offsets[v], children.entries.begin() + children.offsets[v + 1],
                [&](int a, int b) { return std::pair(updates_[a], a) > std::pair(updates_[b], b); });
      for (const int child : children[v]) {
        const double order = pivots_[v] + updates_[v];
        if (!should_merge(pivots_[child] * (order - updates_[child]), order, updates_[child])) continue;
        pivots_[v] += pivots_[child];
        heads_[child] = v;
      }
    }
    for (int v = n - 1; v >= 0; --v) heads_[v] = heads_[heads_[v]];
  }

  EliminationTree tree_;
  Indices pivots_, updates_, heads_;
};

}  // namespace

AssemblyTree::AssemblyTree(const Lists& rows, const PivotPlan& plan, const Ordering& ordering) {
  Indices vertex_of_row;
  const int vertices = group_rows(rows, plan.partners, vertex_of_row);
  const auto by_column = [&](const Indices& by_row) {
    Indices moved = by_row;
    for (std::size_t i = 0; i < plan.column_of_row.size(); ++i) moved[plan.column_of_row[i]] = by_row[i];
    return moved;
  };
  graph_ = quotient_graph(rows, vertex_of_row, by_column(vertex_of_row), vertices);
  const Indices order = ordering(graph_, vertex_of_row), steps = inverse_of(order);
  graph_ = subgraph(graph_, order);

  fronts = Amalgamation(graph_).fronts(owners_);
  Lists members = group_by(owners_, static_cast<int>(fronts.size()));
  // Pairs come first in their front, so that none is split between two diagonal blocks.
  for (int f = 0; f < members.size() && !plan.partners.empty(); ++f) {
    std::stable_partition(members.entries.begin() + members.offsets[f],
                          members.entries.begin() + members.offsets[f + 1],
                          [&](int v) { return graph_.weights[v] == 2; });
  }
  number_vertices(members);

  Indices next = positions_;
  for (const int vertex : vertex_of_row) row_positions.push_back(next[steps[vertex]]++);
  column_positions = by_column(row_positions);
}

void AssemblyTree::number_vertices(const Lists& vertices_of_fronts) {
  sequence_ = vertices_of_fronts.entries;
  positions_.resize(sequence_.size());
  int position = 0;
  Size rows = 0;
  for (int f = 0; f < vertices_of_fronts.size(); ++f) {
    fronts[f].first = position;
    fronts[f].rows = std::exchange(rows, rows + fronts[f].order);
    for (const int v : vertices_of_fronts[f]) positions_[v] = std::exchange(position, position + graph_.weights[v]);
  }
}

/// A vertex is a row of each front on the way from its earlier neighbours to its own front. Taking the vertices in
/// order leaves every list sorted.
FrontRows AssemblyTree::take_rows() {
  FrontRows found{Indices(rows_of_fronts()), Indices(rows_of_fronts())};
  struct Filling {
    Size rows;
    int parent, count, last_vertex = -1;
  };
  std::vector<Filling> states;
  states.reserve(fronts.size());
  for (const Front& front : fronts) {
    std::iota(&found.positions[front.rows], &found.positions[front.rows] + front.pivots, front.first);
    states.push_back({front.rows, front.parent, front.pivots});
  }

  for (const int v : sequence_) {
    const int own = owners_[v], weight = graph_.weights[v], position = positions_[v];
    for (const int neighbour : graph_.neighbours[v]) {
      for (int f = owners_[neighbour]; f < own && states[f].last_vertex != v; f = states[f].parent) {
        Filling& front = states[f];
        const Filling& parent = states[front.parent];
        const int place = front.parent == own       ? position - fronts[own].first
                          : parent.last_vertex == v ? parent.count - weight
                                                    : parent.count;
        for (int k = 0; k < weight; ++k, ++front.count) {
          found.positions[front.rows + front.count] = position + k;
          found.in_parent[front.rows + front.count] = place + k;
        }
        front.last_vertex = v;
      }
    }
  }
  graph_ = {};
  for (Indices* list : {&sequence_, &positions_, &owners_}) *list = Indices();
  return found;
}

}  // namespace mxp::multifrontal
