// The elimination of one node in FP64, in the IKJ form (Saad, Algorithm 10.3). Blocks are stored column by column.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "triangular/graph.hpp"

namespace mxp::triangular {

/// Entries past the end of the factors, which take the updates that are dropped.
inline constexpr int spare_entries = 8;

struct Elimination {
  GraphView graph;  ///< of the factors; its sources are blocks of A
  int node_size = 1;
  const Index* node_of_a = nullptr;  ///< for each row of the graph; null for the same number
  bool is_symmetric = false;
  bool is_hermitian = false;
  BlockCsr a;
  Real shift = 0;
  PivotRule rule;

  Scalar* values = nullptr;    ///< L, D and U
  Scalar* inverses = nullptr;  ///< of D
};

/// `Fixed` is the node size, or 0 if that is only known at run time.
template <int Fixed>
class NodeElimination {
 public:
  MXP_INLINE NodeElimination(const Elimination& elimination, Index node)
      : e_(elimination), graph_(elimination.graph), node_(node) {}

  /// Copies the rows from `top` on, of A + shift I, into the pattern of the factors.
  template <int rows>
  MXP_INLINE void load(int top) const {
    for (Index k = graph_.offsets[node_]; k < graph_.offsets[node_ + 1]; ++k) {
      Scalar* to = block(k) + top;
      const Source from = source_of(k);
      for (int c = 0; c < size(); ++c) {
        for (int r = 0; r < rows; ++r) to[c * size() + r] = from.first ? from.at(top + r, c) : 0;
      }
    }
    const Index k = graph_.diagonals[node_];
    const Source from = source_of(k);
    for (int r = top; r < top + rows; ++r) {
      for (int c = 0; e_.is_symmetric && from.first && c < r; ++c)
        block(k)[c * size() + r] = conjugate_if(e_.is_hermitian, from.at(c, r));
      block(k)[r * size() + r] += e_.shift;
    }
  }

  /// Subtracts the earlier nodes from those rows, and leaves their part of L. find(k, q) is the node's entry after k
  /// that lies in the column of entry q, or is negative if that update is dropped. for_each(first, last, visit) visits
  /// independent entries, perhaps in parallel, and returns when all are done.
  template <int rows, class Find, class ForEach>
  MXP_INLINE void update(int top, const Find& find, const ForEach& for_each) const {
    for (Index k = graph_.offsets[node_]; k < graph_.diagonals[node_]; ++k) {
      const Index earlier = graph_.columns[k];
      Scalar left[most * rows];
      for (int c = 0; c < size(); ++c) {
        for (int r = 0; r < rows; ++r) left[c * rows + r] = block(k)[c * size() + top + r];
      }
      for_each(graph_.diagonals[earlier] + 1, graph_.offsets[earlier + 1], [&](Index q) {
        if (const Index target = find(k, q); target >= 0) multiply<rows, true>(left, block(q), block(target) + top);
      });
      multiply<rows, false>(left, inverse(earlier), block(k) + top);
    }
  }

  /// Inverts the node's block of D, and divides its part of U by that. False if a pivot is refused.
  MXP_INLINE bool finish() const {
    Scalar inverted[most * most];
    for (int i = 0; i < size() * size(); ++i) inverted[i] = block(graph_.diagonals[node_])[i];
    if (!invert(inverted)) return false;
    for (int i = 0; i < size() * size(); ++i) inverse(node_)[i] = inverted[i];
    for (Index k = graph_.diagonals[node_] + 1; k < graph_.offsets[node_ + 1]; ++k) {
      for (int c = 0; c < size(); ++c) {
        Scalar *column = block(k) + c * size(), sums[most] = {};
        for (int j = 0; j < size(); ++j) {
          for (int r = 0; r < size(); ++r) sums[r] += inverted[j * size() + r] * column[j];
        }
        for (int r = 0; r < size(); ++r) column[r] = sums[r];
      }
    }
    return true;
  }

  /// The sum of the magnitudes in one row, from the entry `first` on and without the diagonal.
  MXP_INLINE Real magnitude_beside_diagonal(int r, Index first) const {
    Real sum = 0;
    for (Index k = first; k < graph_.offsets[node_ + 1]; ++k) {
      for (int c = 0; c < size(); ++c) {
        if (k != graph_.diagonals[node_] || c != r) sum += abs(block(k)[c * size() + r]);
      }
    }
    return sum;
  }

 private:
  static constexpr int most = Fixed ? Fixed : largest_factor_block;

  struct Source {
    const Scalar* first;  ///< null for zeros
    Size row_stride, column_stride;
    bool conjugates = false;

    MXP_INLINE Scalar at(int r, int c) const {
      return conjugate_if(conjugates, first[r * row_stride + c * column_stride]);
    }
  };

  MXP_INLINE int size() const { return Fixed ? Fixed : e_.node_size; }
  MXP_INLINE Scalar* block(Index entry) const { return e_.values + Size{entry} * size() * size(); }
  MXP_INLINE Scalar* inverse(Index node) const { return e_.inverses + Size{node} * size() * size(); }

  MXP_INLINE Source source_of(Index k) const {
    const Index marked = graph_.source(k);
    if (marked == no_source) return {nullptr, 0, 0};
    const bool is_transposed = marked < 0;
    const Size number = is_transposed ? transposed_source(marked) : marked;
    Source source{e_.a.values + number * size() * size(), 1, size()};
    if (size() > 1 && e_.a.pattern.block_size == 1) {  // the block's rows lie in as many rows of a scalar matrix
      const Index node = is_transposed ? graph_.columns[k] : node_;
      const Index* offsets = e_.a.pattern.row_offsets + (e_.node_of_a ? e_.node_of_a[node] : node) * size();
      source = {e_.a.values + offsets[0] + number * size() - offsets[0] / size(), offsets[1] - offsets[0], 1};
    }
    return is_transposed ? Source{source.first, source.column_stride, source.row_stride, e_.is_hermitian} : source;
  }

  /// to = left right, or to -= left right, where `left` and `to` have so many rows.
  template <int rows, bool subtracts>
  MXP_INLINE void multiply(const Scalar* left, const Scalar* right, Scalar* to) const {
    for (int c = 0; c < size(); ++c) {
      Scalar sums[rows];
      for (int r = 0; r < rows; ++r) sums[r] = subtracts ? to[c * size() + r] : 0;
      for (int j = 0; j < size(); ++j) {
        const Scalar factor = subtracts ? -right[c * size() + j] : right[c * size() + j];
        for (int r = 0; r < rows; ++r) sums[r] += left[j * rows + r] * factor;
      }
      for (int r = 0; r < rows; ++r) to[c * size() + r] = sums[r];
    }
  }

  /// In place, by Gauss-Jordan elimination. Without interchanges its pivots are those of the scalar factorization.
  MXP_INLINE bool invert(Scalar* d) const {
    const int n = size();
    int partners[most];
    for (int k = 0; k < n; ++k) {
      partners[k] = k;
      for (int r = k + 1; e_.rule.interchanges_rows && r < n; ++r) {
        if (abs(d[k * n + r]) > abs(d[k * n + partners[k]])) partners[k] = r;
      }
      for (int c = 0; partners[k] != k && c < n; ++c) exchange(d[c * n + k], d[c * n + partners[k]]);
      if (!accept(d[k * n + k], k)) return false;

      const Scalar reciprocal = 1 / d[k * n + k];
      for (int c = 0; c < n; ++c) {
        if (c == k) continue;
        const Scalar factor = d[c * n + k] * reciprocal;
        for (int r = 0; r < n; ++r) d[c * n + r] -= d[k * n + r] * factor;
        d[c * n + k] = factor;
      }
      for (int r = 0; r < n; ++r) d[k * n + r] *= -reciprocal;
      d[k * n + k] = reciprocal;
    }
    for (int k = n - 1; k >= 0; --k) {
      for (int r = 0; partners[k] != k && r < n; ++r) exchange(d[k * n + r], d[partners[k] * n + r]);
    }
    return true;
  }

  /// As in PETSc, a NaN passes, and shows in the first residual.
  MXP_INLINE bool accept(Scalar& pivot, int r) const {
    using Test = PivotRule::Test;
    const PivotRule& rule = e_.rule;
    if (rule.interchanges_rows) {
      if (pivot == 0 && rule.test != Test::absolute) pivot = rule.replacement * (1e-12 + mean_of_diagonal());
      return pivot != 0;
    }
    if (rule.test == Test::absolute) return !(abs(pivot) <= rule.tolerance);
    if (rule.test == Test::replace) {
      if (abs(pivot) <= rule.tolerance) pivot += rule.replacement;
      return true;
    }
    const Index first = e_.is_symmetric ? graph_.diagonals[node_] : graph_.offsets[node_];
    const Real bound = rule.tolerance * magnitude_beside_diagonal(r, first);
    return !((rule.test == Test::positive ? real_part(pivot) : abs(pivot)) <= bound);
  }

  MXP_INLINE Real mean_of_diagonal() const {
    Real sum = 0;
    for (int r = 0; r < size(); ++r) sum += abs(block(graph_.diagonals[node_])[r * size() + r]);
    return sum / size();
  }

  static MXP_INLINE void exchange(Scalar& x, Scalar& y) {
    const Scalar kept = x;
    x = y;
    y = kept;
  }

  const Elimination& e_;
  const GraphView& graph_;
  Index node_;
};

/// The whole factorization on one core. Returns the first node with a refused pivot, or -1.
template <int Fixed>
Index eliminate_in_order(const Elimination elimination) {
  const GraphView& graph = elimination.graph;
  const Index entries = graph.offsets[graph.nodes];
  // What earlier nodes leave there comes before this one's entries.
  std::vector<Index> entry_in_column(graph.nodes, -1);
  const auto find = [&](Index k, Index q) {
    const Index found = entry_in_column[graph.columns[q]];
    // A scalar update costs less than a mispredicted branch.
    const Index dropped = Fixed == 1 ? entries + (q & (spare_entries - 1)) : -1;
    return found > k ? found : dropped;
  };
  const auto in_turn = [](Index first, Index last, const auto& visit) {
    for (Index q = first; q < last; ++q) visit(q);
  };
  constexpr int rows = std::max(Fixed, 1);
  for (Index node = 0; node < graph.nodes; ++node) {
    for (Index k = graph.offsets[node]; k < graph.offsets[node + 1]; ++k) entry_in_column[graph.columns[k]] = k;
    const NodeElimination<Fixed> step(elimination, node);
    for (int top = 0; top < (Fixed ? Fixed : elimination.node_size); top += rows) {
      step.template load<rows>(top);
      step.template update<rows>(top, find, in_turn);
    }
    if (!step.finish()) return node;
  }
  return -1;
}

}  // namespace mxp::triangular
