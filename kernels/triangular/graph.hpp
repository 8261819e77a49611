// The pattern of a matrix of nodes, with the origin of each entry.
#pragma once

#include "triangular/layout.hpp"

namespace mxp::triangular {

/// The source of an entry is the number of the entry that it was taken from, or one of these two.
inline constexpr Index no_source = -1;
/// Marks a source as transposed, or removes that mark. It leaves no_source alone.
MXP_INLINE constexpr Index transposed_source(Index source) { return -2 - source; }

struct GraphView {
  Index nodes = 0;
  const Index* offsets = nullptr;
  const Index* columns = nullptr;    ///< ascending in each row
  const Index* sources = nullptr;    ///< null if each entry is its own source
  const Index* diagonals = nullptr;  ///< the diagonal entry of each row, once that is known

  MXP_INLINE Index source(Index entry) const { return sources ? sources[entry] : entry; }

  /// The entry from `first` to before `last` that lies in the column, or -1.
  MXP_INLINE Index search(Index first, Index last, Index column) const {
    while (first < last) {
      const Index middle = first + (last - first) / 2;
      if (columns[middle] == column) return middle;
      columns[middle] < column ? first = middle + 1 : last = middle;
    }
    return -1;
  }
  MXP_INLINE Index find(Index row, Index column) const { return search(offsets[row], offsets[row + 1], column); }

  /// The length of a row in one triangle.
  MXP_INLINE Index steps(Index row, bool is_upper) const {
    return is_upper ? offsets[row + 1] - diagonals[row] - 1 : diagonals[row] - offsets[row];
  }
  /// Steps move towards the diagonal, so that the unknowns that were found last are needed last.
  MXP_INLINE Index entry(Index row, bool is_upper, Index step) const {
    return is_upper ? offsets[row + 1] - 1 - step : offsets[row] + step;
  }
};

}  // namespace mxp::triangular
