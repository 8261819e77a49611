// Blocked LU, Cholesky and triangular solves on a row-major matrix, written over block operations.
//
// Each halves its problem until one block is left, except that the first part never exceeds the outer width. So a large
// matrix is factored right-looking by wide panels, whose updates run at the full rate, and each panel recursively.
#pragma once

#include <cstdint>

#include "api/dense.hpp"
#include "solvers/direct/dense/updates.hpp"

namespace mxp::dense {

struct Blocking {
  Size outer_width = 0;
  /// For look-ahead: the entries to which one multiprocessor can apply a rank-1 update while a panel of LU advances by
  /// one column. That much of each outer update runs beside the next panel. 0 for none, as it must be for a tall
  /// matrix.
  Size entries_aside = 0;
  /// The order of the diagonal blocks of L and U that are inverted for many right-hand sides. 0 for none.
  Size inverted_width = 0;
};

template <class T>
class Elimination {
 public:
  Elimination(BlockOperations<T>& blocks, Updates<T>& updates, Size order, const Blocking& blocking);

  /// P w = L U in place, for a square or a tall w. pivots[j] counts from the first row of the block that holds column
  /// j.
  void factor_lu(MatrixView<T> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report);
  /// Applies the interchanges of `count` columns to two blocks that start at their first row.
  void interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right);
  /// w = U^H U in place, on the upper triangle. w may be just the first rows of a square matrix.
  void factor_cholesky(MatrixView<T> w, PanelReport* report);
  /// b = t^-1 b, for a row-major b.
  void solve(const Triangle<T>& t, MatrixView<T> b);

  Size block_width() const { return block_width_; }
  /// The row with which row j was interchanged.
  Size pivot_row(Size j, std::int32_t pivot) const { return j - j % block_width_ + pivot; }
  Updates<T>& updates() const { return updates_; }

 private:
  struct Lu {
    MatrixView<T> w;
    Pivoting pivoting;
    std::int32_t* pivots;
    PanelReport* report;
  };

  Size first_part(Size size) const;
  void solve_columns(const Triangle<T>& t, MatrixView<T> b);
  void factor_columns(const Lu& lu, Size first, Size count);
  void solve_and_update(const Lu& lu, Size first, Size part, Size solved, Size updated);
  void factor_with_look_ahead(const Lu& lu, Size first, Size next, Size count);

  BlockOperations<T>& blocks_;
  Updates<T>& updates_;
  Size block_width_;
  Blocking blocking_;
};

}  // namespace mxp::dense
