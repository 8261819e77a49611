// How a multifrontal factorization lies in memory, and the matrix products that it is made of.
//
// A front is a dense matrix F whose first rows and columns are its pivots. Eliminating them gives F = L R^T + the
// update matrix, which is added to the parent's front. R is L for Cholesky, L S with a diagonal S of signs for LDL^T,
// and U^T for LU. For a Hermitian matrix, R has the conjugate of L. For a complex symmetric one, L takes the square
// roots of the pivots, and S is the identity.
//
// Only lower triangles are stored. Side 0 is that of F, and becomes L. LU has a side 1 too, which is that of F^T and
// becomes R. The pivot columns of a side are its panel. Panels and update matrices are cut into strips of columns. Each
// strip is column-major, and starts at the row of its first column.
//
// The square at the top of a panel's strip ends up holding R^-T on side 0, and L^-T on side 1, for that strip's own
// pivots. A solve is then made of matrix-vector products alone. The inverses also absorb the pivoting, which stays
// within diagonal blocks, so no row ever moves.
#pragma once

#include <algorithm>
#include <cstdint>

#include "api/products.hpp"
#include "formats/integers.hpp"

namespace mxp {

/// The order of the diagonal blocks.
inline constexpr int pivot_block = 32;
/// A diagonal entry serves as the pivot if it is this fraction of the largest entry in its column of such a block.
inline constexpr double diagonal_pivot_threshold = 0.25;
/// A solve takes the fronts with up to so many pivots apart from the wider ones of their batch.
inline constexpr int narrow_front = 96;

enum class FrontMethod { cholesky, ldlt, lu };

constexpr int sides_of(FrontMethod method) { return method == FrontMethod::lu ? 2 : 1; }

struct Front {
  std::int32_t first = 0;  ///< the position of its first pivot in the order of elimination
  std::int32_t pivots = 0;
  std::int32_t order = 0;
  std::int32_t parent = -1;
  std::int32_t first_child = 0;  ///< in the list of children
  std::int32_t children = 0;
  Size rows = 0;    ///< where it starts in each array that has an entry for every row of every front
  Size panel = 0;   ///< in the factors
  Size update = 0;  ///< in the workspace

  constexpr int update_order() const { return order - pivots; }
};

struct Strips {
  int width = pivot_block;  ///< a power of two
  int granule = 1;          ///< a power of two, which divides the length of each column

  constexpr int start_of(int column) const { return column & -width; }
  /// Of the strip that holds the column.
  constexpr Size stride(int rows, int column) const { return ((rows + granule - 1) & -granule) - start_of(column); }
  /// In so many first columns.
  constexpr Size entries(int rows, int columns) const {
    const Size start = start_of(columns);
    return columns * stride(rows, columns) + start * (start + width) / 2;
  }
};

/// A panel or an update matrix.
template <class T>
struct Trapezoid {
  T* data;
  int rows;
  Strips strips;

  /// To be indexed by rows from the start of the column's strip on.
  constexpr T* column(int j) const { return data + strips.entries(rows, j) - strips.start_of(j); }
  /// Within one strip.
  constexpr MatrixView<const T> block(int i, int j, int height, int width) const {
    return {column(j) + i, height, width, 1, strips.stride(rows, j)};
  }
};

/// What the diagonal blocks of one factorization report. It starts as zeros.
struct PivotReport {
  std::int32_t broke_down = 0;  ///< nonzero once a pivot was not finite or, for Cholesky, not positive
  std::int32_t replaced = 0;
  std::int32_t zeros = 0;  ///< among the replaced
  std::int32_t negative = 0;
};

/// Every pointer is to back-end memory.
template <class T>
struct Fronts {
  FrontMethod method = FrontMethod::cholesky;
  bool is_hermitian = false;  ///< never for LU; any other factors of a real matrix may be called so
  Strips strips;
  const Front* fronts = nullptr;
  const std::int32_t* children = nullptr;
  const std::int32_t* positions = nullptr;  ///< of each front's rows in the order of elimination, ascending
  const std::int32_t* in_parent = nullptr;  ///< for each row after the pivots, its row in the parent
  T* factors = nullptr;
  T* workspace = nullptr;
  T* signs = nullptr;  ///< S, by position; null except for LDL^T

  T* solved = nullptr;   ///< by position: a right-hand side, and then what the forward solve makes of it
  T* vectors = nullptr;  ///< a part of the solve for each front's rows; those of the pivots end as the solution

  constexpr bool conjugates() const { return parts_of<T> == 2 && is_hermitian; }
  constexpr int sides() const { return sides_of(method); }
  constexpr int opposite(int side) const { return sides() - 1 - side; }
  constexpr Trapezoid<T> panel(const Front& front, int side) const {
    return {factors + front.panel + side * strips.entries(front.order, front.pivots), front.order, strips};
  }
  constexpr Trapezoid<T> update(const Front& front, int side) const {
    const int order = front.update_order();
    return {workspace + front.update + side * strips.entries(order, order), order, strips};
  }
  constexpr const T* signs_from(const Front& front, int pivot) const {
    return signs ? signs + front.first + pivot : nullptr;
  }
};

/// Consecutive fronts of which none depends on another, in descending order of their counts of pivots.
struct FrontBatch {
  std::int32_t first = 0;
  std::int32_t count = 0;
  std::int32_t most_pivots = 0;
  std::int32_t largest_order = 0;
};

/// c -= a diag(signs) b, or c = a b in the place of a. a and c are column-major.
template <class T>
struct FrontProduct {
  MatrixView<const T> a, b;
  MatrixView<T> c;
  const T* signs = nullptr;
  bool overwrites = false;
  bool lower_only = false;  ///< what lies above c's diagonal is of no use
  bool conjugates_b = false;

  constexpr Size multiplications() const { return c.rows * c.columns * a.columns; }
};

/// One step of an elimination, with the pivots from `first` to `first + width - 1`, as far as a front has them.
struct FrontStep {
  enum class Kind {
    divide,    ///< multiplies the other rows of a diagonal block's columns by its inverse
    in_strip,  ///< updates the next `width` columns, which lie in the same strip
    trailing,  ///< updates all that follows a strip
  };

  Kind kind;
  int first;
  int width;

  /// Calls visit(product) for each of its products in the front. They are independent, and none is empty.
  template <class T, class Visit>
  constexpr void for_each_product(const Fronts<T>& all, const Front& front, const Visit& visit) const {
    const int top = all.strips.start_of(first), next = std::min(first + width, front.pivots), depth = next - first;
    const int strip = all.strips.width, pivots = front.pivots, order = front.order;
    const int later_strips = ceil_div(pivots - next, strip);
    const int pieces = kind == Kind::divide     ? 2
                       : kind == Kind::in_strip ? 1
                                                : later_strips + ceil_div(order - pivots, strip);
    for (int k = 0; k < all.sides() * pieces; ++k) {
      const int side = k >= pieces, piece = k - side * pieces;
      const Trapezoid<T> own = all.panel(front, side);
      // The rows from `row` on of so many columns from `column` on, in the numbering of the front.
      int row = top, rows = order - top, column = next, columns = std::min(width, pivots - next);
      if (kind == Kind::divide) {
        row = piece == 0 ? top : next;
        rows = piece == 0 ? first - top : order - next;
        column = first;
        columns = depth;
      } else if (kind == Kind::trailing) {
        row = column = piece < later_strips ? next + piece * strip : pivots + (piece - later_strips) * strip;
        rows = order - row;
        columns = std::min(strip, (piece < later_strips ? pivots : order) - column);
      }
      if (rows <= 0 || columns <= 0) continue;

      const int skipped = column < pivots ? 0 : pivots;
      const Trapezoid<T> target = column < pivots ? own : all.update(front, side);
      const MatrixView<T> c{target.column(column - skipped) + row - skipped, rows, columns, 1,
                            all.strips.stride(target.rows, column - skipped)};
      const bool divides = kind == Kind::divide;
      MatrixView<const T> b =
          (divides ? own : all.panel(front, all.opposite(side))).block(column, first, columns, depth);
      if (!divides) b = {b.data, depth, columns, b.column_stride, 1};
      visit(FrontProduct<T>{own.block(row, first, rows, depth), b, c, divides ? nullptr : all.signs_from(front, first),
                            divides, kind == Kind::trailing, !divides && all.conjugates()});
    }
  }
};

/// What a solve reads of one strip of a front's panel, and where its vectors are. `lower` is L, or R for a transposed
/// solve, and `upper` is the other.
///
///     forward:   y = S lower_inverse^T top,   below -= lower y
///     backward:  y -= S upper^T below,        top = upper_inverse y
///
/// Both inverses are block upper triangular. For a Hermitian matrix, both transposes are conjugated.
template <class T>
struct SolveStrip {
  constexpr SolveStrip(const Fronts<T>& all, const Front& front, int first, bool transposed) {
    const int width = std::min(all.strips.width, front.pivots - first), next = first + width;
    const int side = transposed ? all.sides() - 1 : 0;
    const Trapezoid<T> own = all.panel(front, side), other = all.panel(front, all.opposite(side));
    lower = own.block(next, first, front.order - next, width);
    upper = other.block(next, first, front.order - next, width);
    lower_inverse = other.block(first, first, width, width);
    upper_inverse = own.block(first, first, width, width);
    signs = all.signs_from(front, first);
    conjugates = all.conjugates();
    y = all.solved + front.first + first;
    top = all.vectors + front.rows + first;
    below = top + width;
  }

  MatrixView<const T> lower, upper, lower_inverse, upper_inverse;
  const T* signs = nullptr;
  bool conjugates = false;
  T *y = nullptr, *top = nullptr, *below = nullptr;
};

}  // namespace mxp
