#include "solvers/direct/sparse/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "api/error.hpp"

namespace mxp::multifrontal {
namespace {

/// Sorts by counting: `enumerate` calls its argument with each key, and on its second run is told where that item goes.
template <class Enumerate>
Indices count_and_place(int groups, const Enumerate& enumerate) {
  Indices offsets(groups + 2);
  enumerate([&](int key) { return ++offsets[key + 2], -1; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  enumerate([&](int key) { return offsets[key + 1]++; });
  offsets.pop_back();
  return offsets;
}

}  // namespace

void Lists::close_list() {
  if (entries.size() > INT32_MAX) {
    throw Error(Error::Kind::unsupported, "A sparse factorization takes up to 2^31 entries in the pattern of A + A^T");
  }
  offsets.push_back(static_cast<std::int32_t>(entries.size()));
}

Lists group_by(const Indices& keys, int groups) {
  Lists lists{.entries = Indices(keys.size())};
  lists.offsets = count_and_place(groups, [&](const auto& place_of) {
    for (int i = 0; i < std::ssize(keys); ++i) {
      if (const int place = keys[i] < 0 ? -1 : place_of(keys[i]); place >= 0) lists.entries[place] = i;
    }
  });
  lists.entries.resize(lists.offsets.back());
  return lists;
}

Indices inverse_of(const Indices& permutation) {
  Indices inverse(permutation.size());
  for (int k = 0; k < std::ssize(permutation); ++k) inverse[permutation[k]] = k;
  return inverse;
}

HostMatrix transpose(const HostMatrix& a) {
  HostMatrix t{{.entries = Indices(a.rows.entries.size())}, std::vector<Scalar>(a.values.size())};
  t.rows.offsets = count_and_place(a.rows.size(), [&](const auto& place_of) {
    for (int i = 0; i < a.rows.size(); ++i) {
      for (int k = a.rows.offsets[i]; k < a.rows.offsets[i + 1]; ++k) {
        const int place = place_of(a.rows.entries[k]);
        if (place >= 0) t.rows.entries[place] = i;
        if (place >= 0 && !a.values.empty()) t.values[place] = a.values[k];
      }
    }
  });
  return t;
}

HostMatrix symmetrize(const HostMatrix& a, bool is_hermitian) {
  const HostMatrix t = transpose(a);
  HostMatrix whole;
  for (int i = 0; i < a.rows.size(); ++i) {
    for (const HostMatrix* from : {&t, &a}) {
      for (int k = from->rows.offsets[i]; k < from->rows.offsets[i + 1]; ++k) {
        if ((from->rows.entries[k] < i) != (from == &t)) continue;
        whole.rows.entries.push_back(from->rows.entries[k]);
        const Scalar value = conjugate_if(is_hermitian && from == &t, from->values[k]);
        whole.values.push_back(is_hermitian && from->rows.entries[k] == i ? real_part(value) : value);
      }
    }
    whole.rows.close_list();
  }
  return whole;
}

Graph quotient_graph(const Lists& rows, const Indices& vertex_of_row, const Indices& vertex_of_column, int vertices) {
  const Lists members = group_by(vertex_of_row, vertices);
  Indices seen_by(vertices, -1);
  const auto add = [&](Lists& lists, int vertex, int neighbour) {
    if (neighbour != vertex && std::exchange(seen_by[neighbour], vertex) != vertex) lists.entries.push_back(neighbour);
  };

  HostMatrix outgoing;
  for (int v = 0; v < vertices; ++v) {
    for (const int i : members[v]) {
      if (i != members[v].front() && std::ranges::equal(rows[i], rows[members[v].front()])) continue;
      for (const int j : rows[i]) add(outgoing.rows, v, vertex_of_column[j]);
    }
    outgoing.rows.close_list();
  }

  const HostMatrix incoming = transpose(outgoing);
  Graph graph;
  graph.neighbours.entries.reserve(outgoing.rows.entries.size());
  std::ranges::fill(seen_by, -1);
  for (int v = 0; v < vertices; ++v) {
    for (const int w : incoming.rows[v]) add(graph.neighbours, v, w);
    for (const int w : outgoing.rows[v]) add(graph.neighbours, v, w);
    graph.neighbours.close_list();
    graph.weights.push_back(static_cast<std::int32_t>(members[v].size()));
  }
  return graph;
}

Graph subgraph(const Graph& graph, const Indices& kept) {
  Indices number(graph.size(), -1);
  Size most_edges = 0;
  for (int k = 0; k < std::ssize(kept); ++k) {
    number[kept[k]] = k;
    most_edges += std::ssize(graph.neighbours[kept[k]]);
  }
  Graph part;
  part.neighbours.entries.reserve(most_edges);
  for (const int v : kept) {
    for (const int w : graph.neighbours[v]) {
      if (number[w] >= 0) part.neighbours.entries.push_back(number[w]);
    }
    part.neighbours.close_list();
    part.weights.push_back(graph.weights[v]);
  }
  return part;
}

}  // namespace mxp::multifrontal
