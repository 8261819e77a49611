// Blocked LU, Cholesky and triangular solves on a row-major matrix, written over block operations.
//
// Each halves its problem until one block is left, except that the first part never exceeds the outer width. So a large
// matrix is factored right-looking by wide panels, whose updates run at the full rate, and each panel recursively.
// Where a block of columns takes only a small part of a GPU, the rest meanwhile does the update by the block before.
#pragma once

#include <cstdint>
#include <functional>

#include "api/dense.hpp"
#include "solvers/direct/dense/updates.hpp"

namespace mxp::dense {

template <class T>
class Elimination {
 public:
  Elimination(BlockOperations<T>& blocks, Updates<T>& updates, Size outer_width)
      : blocks_(blocks), updates_(updates), block_width_(blocks.block_width()), outer_width_(outer_width) {}

  /// P w = L U in place, for a square or a tall w. P interchanges rows j and j + pivots[j], for j = 0, 1, ...
  void factor_lu(MatrixView<T> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report);
  /// The same for a square w whose columns come in blocks, a multiple of the outer width wide. arrive(first) brings the
  /// one that starts there. It is left-looking, so all that can be done with a block is queued before the next.
  void factor_lu_on_arrival(MatrixView<T> w, Size width, const std::function<void(Size)>& arrive, std::int32_t* pivots,
                            PanelReport* report);
  /// Applies the interchanges of `count` columns to two blocks that start at their first row.
  void interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right);
  /// w = U^H U in place, on the upper triangle. w may be just the first rows of a square matrix.
  void factor_cholesky(MatrixView<T> w, PanelReport* report);
  /// b = t^-1 b, for a row-major b.
  void solve(const Triangle<T>& t, MatrixView<T> b);

  BlockOperations<T>& blocks() const { return blocks_; }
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
  bool overlaps_panels(const Lu& lu, Size first, Size count) const;
  void factor_with_overlap(const Lu& lu, Size first, Size count);
  void factor_panel(const Lu& lu, Size first, Size count);
  void interchange_beside(const Lu& lu, Size first, Size count);

  BlockOperations<T>& blocks_;
  Updates<T>& updates_;
  Size block_width_;
  Size outer_width_;
};

}  // namespace mxp::dense
