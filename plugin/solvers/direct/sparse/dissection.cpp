#include "solvers/direct/sparse/dissection.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "api/error.hpp"

namespace mxp::multifrontal {
namespace {

/// A smaller graph is ordered in a few milliseconds.
constexpr int least_shared_vertices = 2000;
/// The parts are uneven, so each thread gets several.
constexpr int parts_a_thread = 2;

Indices ask_metis(int (*function)(const MxpMetisGraph*, std::int32_t*), const Graph& graph) {
  const MxpMetisGraph view{graph.size(), graph.neighbours.offsets.data(), graph.neighbours.entries.data(),
                           graph.weights.data()};
  Indices result(graph.size());
  if (function(&view, result.data())) return result;
  throw Error(Error::Kind::out_of_memory, "METIS ran out of memory on a graph of ", graph.size(), " vertices");
}

Indices order_in_parts(const MxpMetis& metis, const Graph& graph, int parts);

/// The same for some of the vertices.
Indices order_among(const MxpMetis& metis, const Graph& graph, const Indices& kept, int parts) {
  Indices order = order_in_parts(metis, subgraph(graph, kept), parts);
  for (int& vertex : order) vertex = kept[vertex];
  return order;
}

Indices order_in_parts(const MxpMetis& metis, const Graph& graph, int parts) {
  if (graph.neighbours.entries.empty()) {  // which METIS does not take
    Indices order(graph.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  if (parts <= 1 || graph.size() < least_shared_vertices) return ask_metis(metis.order, graph);

  const Lists sides = group_by(ask_metis(metis.separate, graph), 3);
  const auto order_side = [&](int side) {
    return order_among(metis, graph, {sides[side].begin(), sides[side].end()}, (parts + 1) / 2);
  };
  std::future<Indices> second = std::async(std::launch::async | std::launch::deferred, order_side, 1);
  Indices order = order_side(0);
  std::ranges::copy(second.get(), std::back_inserter(order));
  std::ranges::copy(sides[2], std::back_inserter(order));
  return order;
}

}  // namespace

/// Vertices with very many neighbours come last, as in AMD. They would be in every separator, and they keep METIS from
/// coarsening.
Indices dissect(const MxpMetis& metis, const Graph& graph, int threads) {
  const int parts = threads > 1 ? parts_a_thread * threads : 1;
  const double most_neighbours = std::max(10 * std::sqrt(graph.size()), 200.0);
  Indices sparse, dense;
  for (int v = 0; v < graph.size(); ++v)
    (std::ssize(graph.neighbours[v]) > most_neighbours ? dense : sparse).push_back(v);
  Indices order = dense.empty() ? order_in_parts(metis, graph, parts) : order_among(metis, graph, sparse, parts);
  order.insert(order.end(), dense.begin(), dense.end());
  return order;
}

}  // namespace mxp::multifrontal
