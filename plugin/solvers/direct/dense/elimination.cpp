#include "solvers/direct/dense/elimination.hpp"

#include <algorithm>
#include <utility>

namespace mxp::dense {

template <class T>
Elimination<T>::Elimination(BlockOperations<T>& blocks, Updates<T>& updates, Size order, const Blocking& blocking)
    : blocks_(blocks), updates_(updates), block_width_(blocks.block_width(order)), blocking_(blocking) {}

/// A power of two times the block width, so that blocks start at multiples of their width.
template <class T>
Size Elimination<T>::first_part(Size size) const {
  Size part = block_width_;
  while (2 * part < size && part < blocking_.outer_width) part *= 2;
  return part;
}

template <class T>
void Elimination<T>::factor_lu(MatrixView<T> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) {
  const Lu lu{w, pivoting, pivots, report};
  const auto width_from = [&](Size first) { return std::min(first_part(w.columns - first), w.columns - first); };
  Size first = 0, next = width_from(0);
  factor_columns(lu, first, next);
  for (; next < w.columns; first = std::exchange(next, next + width_from(next))) {
    factor_with_look_ahead(lu, first, next, width_from(next));
  }
}

/// Applies the outer panel from `first` to `next`, and factors the `count` columns after it. A panel mostly waits for
/// its pivots, so the update of the last columns runs meanwhile, on the part of the device that the panel can spare.
template <class T>
void Elimination<T>::factor_with_look_ahead(const Lu& lu, Size first, Size next, Size count) {
  const MatrixView<T>& w = lu.w;
  const Size part = next - first, rest = w.columns - next;
  const SideLane lane = blocks_.make_room(blocking_.entries_aside > 0 ? rest : 0);
  Size aside = std::min(rest - count, lane.multiprocessors * blocking_.entries_aside / rest / 256 * 256);
  if (aside < part) aside = 0;
  solve_and_update(lu, first, part, rest, rest - aside);
  if (aside == 0) {
    blocks_.make_room(0);
    return factor_columns(lu, next, count);
  }

  const Size last = w.columns - aside;
  updates_.eliminate_aside(lane, w.block(next, first, rest, part), w.block(first, last, part, aside),
                           w.block(next, last, rest, aside));
  factor_columns({w.block(next, next, rest, count), lu.pivoting, lu.pivots + next, lu.report}, 0, count);
  updates_.rejoin();
  interchange(lu.pivots + next, count, w.block(next, 0, rest, next), w.block(next, next + count, rest, rest - count));
}

template <class T>
void Elimination<T>::interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right) {
  for (Size j = 0; j < count; j += block_width_) {
    blocks_.interchange(pivots + j, std::min(block_width_, count - j), left.block(j, 0, left.rows - j, left.columns),
                        right.block(j, 0, right.rows - j, right.columns));
  }
}

/// After `part` columns are factored, finds their rows of U in the next `solved` columns and updates the first of
/// those.
template <class T>
void Elimination<T>::solve_and_update(const Lu& lu, Size first, Size part, Size solved, Size updated) {
  const MatrixView<T>& w = lu.w;
  const Size next = first + part, below = w.rows - next;
  solve_columns({w.block(first, first, part, part), true, true}, w.block(first, next, part, solved));
  updates_.eliminate(w.block(next, first, below, part), w.block(first, next, part, updated),
                     w.block(next, next, below, updated));
}

/// Factors `count` columns from the diagonal down. Interchanges reach all other columns at once, updated or not.
template <class T>
void Elimination<T>::factor_columns(const Lu& lu, Size first, Size count) {
  const MatrixView<T>& w = lu.w;
  while (count > block_width_) {
    const Size part = first_part(count);
    factor_columns(lu, first, part);
    count -= part;
    solve_and_update(lu, first, part, count, count);
    first += part;
  }
  const Size rows = w.rows - first, next = first + count;
  blocks_.factor_panel(w.block(first, first, rows, count), lu.pivoting, lu.pivots + first, lu.report);
  blocks_.interchange(lu.pivots + first, count, w.block(first, 0, rows, first),
                      w.block(first, next, rows, w.columns - next));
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
