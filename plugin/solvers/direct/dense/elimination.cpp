#include "solvers/direct/dense/elimination.hpp"

#include <algorithm>

namespace mxp::dense {

/// A power of two times the block width, or half of a block, so that blocks start at multiples of their width.
template <class T>
Size Elimination<T>::first_part(Size size) const {
  if (size <= block_width_) return size / 2;
  Size part = block_width_;
  while (2 * part < size && part < outer_width_) part *= 2;
  return part;
}

template <class T>
void Elimination<T>::factor_lu(MatrixView<T> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) {
  factor_columns({w, pivoting, pivots, report}, 0, w.columns);
}

template <class T>
void Elimination<T>::factor_lu_on_arrival(MatrixView<T> w, Size width, const std::function<void(Size)>& arrive,
                                          std::int32_t* pivots, PanelReport* report) {
  for (Size first = 0; first < w.rows; first += width) {
    const Size rows = w.rows - first, count = std::min(width, rows);
    arrive(first);
    interchange(pivots, first, w.block(0, 0, w.rows, 0), w.block(0, first, w.rows, count));
    for (Size j = 0, next = outer_width_; j < first; j = next, next += outer_width_) {
      const MatrixView<T> u = w.block(j, first, outer_width_, count);
      solve_columns({w.block(j, j, outer_width_, outer_width_), true, true}, u);
      updates_.eliminate(w.block(next, j, w.rows - next, outer_width_), u, w.block(next, first, w.rows - next, count));
    }
    factor_lu(w.block(first, first, rows, count), Pivoting::partial, pivots + first, report);
    interchange(pivots + first, count, w.block(first, 0, rows, first), w.block(first, first, rows, 0));
  }
}

template <class T>
void Elimination<T>::interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right) {
  for (Size j = 0; j < count; j += block_width_) {
    blocks_.interchange(pivots + j, std::min(block_width_, count - j), left.block(j, 0, left.rows - j, left.columns),
                        right.block(j, 0, right.rows - j, right.columns));
  }
}

/// Factors `count` columns from the diagonal down. Interchanges reach all other columns at once, updated or not.
template <class T>
void Elimination<T>::factor_columns(const Lu& lu, Size first, Size count) {
  const MatrixView<T>& w = lu.w;
  while (count > blocks_.panel_width(w.rows - first)) {
    if (overlaps_panels(lu, first, count)) return factor_with_overlap(lu, first, count);
    const Size part = first_part(count), next = first + part, below = w.rows - next;
    factor_columns(lu, first, part);
    count -= part;
    const MatrixView<T> u = w.block(first, next, part, count);
    solve_columns({w.block(first, first, part, part), true, true}, u);
    updates_.eliminate(w.block(next, first, below, part), u, w.block(next, next, below, count));
    first = next;
  }
  factor_panel(lu, first, count);
  interchange_beside(lu, first, count);
}

/// The updates are then as deep as one block, which takes a kernel that converts as it multiplies.
template <class T>
bool Elimination<T>::overlaps_panels(const Lu& lu, Size first, Size count) const {
  const UpdatePolicy& policy = updates_.policy();
  return is_fp32<T> && lu.pivoting == Pivoting::partial && !policy.is_forced &&
         policy.skinny_format == Format::fp16x2 && count > 2 * block_width_ &&
         blocks_.idle_beside_panel(lu.w.rows - first).multiprocessors > 0;
}

/// Right-looking by blocks. Only the next block's columns are updated before it is factored.
template <class T>
void Elimination<T>::factor_with_overlap(const Lu& lu, Size first, Size count) {
  const MatrixView<T>& w = lu.w;
  const Size width = block_width_, last = first + count;
  factor_panel(lu, first, width);
  for (Size next = first + width; next < last; first = next, next += width) {
    const Size below = w.rows - next, rest = last - next - width;
    const MatrixView<T> l = w.block(next, first, below, width), u = w.block(first, next, width, last - next);
    interchange_beside(lu, first, width);
    blocks_.solve_block({w.block(first, first, width, width), true, true}, u);
    updates_.eliminate(l, u.block(0, 0, width, width), w.block(next, next, below, width));
    updates_.fork(blocks_.idle_beside_panel(below));
    factor_panel(lu, next, width);  // before the update, which would leave it no neighbouring multiprocessors
    updates_.eliminate_aside(l, u.block(0, width, width, rest), w.block(next, next + width, below, rest));
    updates_.rejoin();
  }
  interchange_beside(lu, first, width);
}

template <class T>
void Elimination<T>::factor_panel(const Lu& lu, Size first, Size count) {
  blocks_.factor_panel(lu.w.block(first, first, lu.w.rows - first, count), lu.pivoting, lu.pivots + first, lu.report);
}

template <class T>
void Elimination<T>::interchange_beside(const Lu& lu, Size first, Size count) {
  const Size rows = lu.w.rows - first, next = first + count;
  blocks_.interchange(lu.pivots + first, count, lu.w.block(first, 0, rows, first),
                      lu.w.block(first, next, rows, lu.w.columns - next));
}

template <class T>
void Elimination<T>::factor_cholesky(MatrixView<T> w, PanelReport* report) {
  while (w.rows > block_width_) {
    const Size part = first_part(w.rows);
    factor_cholesky(w.block(0, 0, part, w.columns), report);
    const MatrixView<T> u = w.block(0, part, part, w.columns - part);
    w = w.block(part, part, w.rows - part, w.columns - part);
    updates_.eliminate_symmetric(u, w);
  }
  const MatrixView<T> diagonal = w.block(0, 0, w.rows, w.rows);
  blocks_.factor_definite(diagonal, report);
  blocks_.solve_block(Triangle<T>{diagonal, true, false}, w.block(0, w.rows, w.rows, w.columns - w.rows));
}

template <class T>
void Elimination<T>::solve(const Triangle<T>& t, MatrixView<T> b) {
  b.columns == 1 && b.row_stride == 1 ? blocks_.solve_vector(t, b.data) : solve_columns(t, b);
}

template <class T>
void Elimination<T>::solve_columns(const Triangle<T>& t, MatrixView<T> b) {
  const Size order = t.order();
  if (order <= block_width_) return blocks_.solve_block(t, b);
  const Size part = first_part(order), rest = order - part;
  const Size start = t.lower ? 0 : rest, others = t.lower ? part : 0;
  const MatrixView<T> solved = b.block(start, 0, part, b.columns), open = b.block(others, 0, rest, b.columns);
  solve_columns(t.diagonal_block(start, part), solved);
  updates_.substitute(t.entries.block(others, start, rest, part), solved, open);
  solve_columns(t.diagonal_block(others, rest), open);
}

template class Elimination<Scalar32>;
template class Elimination<Scalar>;

}  // namespace mxp::dense
