#include "solvers/direct/sparse/elimination_tree.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace mxp::multifrontal {
namespace {

Indices find_parents(const Graph& graph) {
  Indices parents(graph.size(), -1), ancestors(graph.size(), -1);
  for (int i = 0; i < graph.size(); ++i) {
    for (int j : graph.neighbours[i]) {
      while (j >= 0 && j < i) {
        if (ancestors[j] < 0) parents[j] = i;
        j = std::exchange(ancestors[j], i);
      }
    }
  }
  return parents;
}

/// Gives each subtree a range of steps, from the roots down. `starts` receives where each begins.
Indices find_postorder(const Indices& parents, Indices& starts) {
  const int n = static_cast<int>(parents.size());
  Indices sizes(n, 1), free_until(n), postorder(n);
  for (int v = 0; v < n; ++v) {
    if (parents[v] >= 0) sizes[parents[v]] += sizes[v];
  }
  starts.resize(n);
  for (int v = n - 1, free_for_roots = n; v >= 0; --v) {
    int& end = parents[v] < 0 ? free_for_roots : free_until[parents[v]];
    postorder[free_until[v] = end - 1] = v;
    starts[v] = end -= sizes[v];
  }
  return postorder;
}

/// Row i of the factor is a subtree with the root i. It adds its weight at each of its leaves, and takes it away where
/// two consecutive leaves meet and above its root. A column's count is then the sum over its own subtree.
Indices count_columns(const Graph& graph, const EliminationTree& tree, const Indices& starts) {
  const int n = graph.size();
  Indices counts(n), last_leaf(n, -1), last_step(n, -1), sets(n);
  std::iota(sets.begin(), sets.end(), 0);
  const auto find_set = [&](int v) {
    while (sets[v] != v) v = sets[v] = sets[sets[v]];
    return v;
  };
  for (int step = 0; step < n; ++step) {
    const int j = tree.postorder[step], parent = tree.parents[j];
    if (starts[j] == step) counts[j] += graph.weights[j];
    for (const int i : graph.neighbours[j]) {
      if (i < j || std::exchange(last_step[i], step) >= starts[j]) continue;
      counts[j] += graph.weights[i];
      if (const int leaf = std::exchange(last_leaf[i], j); leaf >= 0) counts[find_set(leaf)] -= graph.weights[i];
    }
    if (parent < 0) continue;
    counts[parent] += counts[j] - graph.weights[j];
    sets[j] = parent;
  }
  return counts;
}

}  // namespace

EliminationTree find_elimination_tree(const Graph& graph) {
  EliminationTree tree{find_parents(graph)};
  Indices starts;
  tree.postorder = find_postorder(tree.parents, starts);
  tree.counts = count_columns(graph, tree, starts);
  return tree;
}

}  // namespace mxp::multifrontal
