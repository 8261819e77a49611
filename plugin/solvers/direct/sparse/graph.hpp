// Sparse matrices and their graphs in host memory, where the analysis runs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/device.hpp"
#include "formats/scalar.hpp"

namespace mxp::multifrontal {

using Indices = std::vector<std::int32_t>;

/// Lists of indices, one after the other.
struct Lists {
  Indices offsets{0};
  Indices entries;

  int size() const { return static_cast<int>(offsets.size()) - 1; }
  std::span<const std::int32_t> operator[](int list) const {
    return {entries.data() + offsets[list], entries.data() + offsets[list + 1]};
  }
  /// Ends a list with the entries that were added since the last. Throws if they are too many to count in 32 bits.
  void close_list();
};

/// List k holds the i with keys[i] = k, ascending. A negative key leaves its i out.
Lists group_by(const Indices& keys, int groups);
Indices inverse_of(const Indices& permutation);

/// Square, with each row's columns ascending.
struct HostMatrix {
  Lists rows;
  std::vector<Scalar> values;  ///< empty for a pattern alone
};

HostMatrix transpose(const HostMatrix& a);
/// The symmetric matrix with a's upper triangle.
HostMatrix symmetrize(const HostMatrix& a, bool is_hermitian);

/// A vertex stands for so many unknowns, which are eliminated together.
struct Graph {
  Lists neighbours;
  Indices weights;

  int size() const { return neighbours.size(); }
};

/// The graph of A + A^T, in which row i is part of one vertex and column j of another.
Graph quotient_graph(const Lists& rows, const Indices& vertex_of_row, const Indices& vertex_of_column, int vertices);
/// Vertex k is kept[k] of the graph.
Graph subgraph(const Graph& graph, const Indices& kept);

}  // namespace mxp::multifrontal
