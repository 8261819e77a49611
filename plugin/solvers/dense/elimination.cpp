#include "solvers/dense/elimination.hpp"

#include <algorithm>

namespace mxp::dense {

template <class T>
Elimination<T>::Elimination(BlockOperations<T>& blocks, Updates<T>& updates, Size order, Size outer_width)
    : blocks_(blocks), updates_(updates), block_width_(blocks.block_width(order)), outer_width_(outer_width) {}

/// A power of two times the block width, so that blocks start at multiples of their width.
template <class T>
Size Elimination<T>::first_part(Size size) const {
  Size part = block_width_;
  while (2 * part < size && part < outer_width_) part *= 2;
  return part;
}

template <class T>
void Elimination<T>::factor_lu(MatrixView<T> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) {
  factor_columns({w, pivoting, pivots, report}, 0, w.columns);
}

/// Factors `count` columns from the diagonal down. Interchanges reach all other columns at once, updated or not.
template <class T>
void Elimination<T>::factor_columns(const Lu& lu, Size first, Size count) {
  const MatrixView<T>& w = lu.w;
  while (count > block_width_) {
    const Size part = first_part(count), next = first + part, rest = count - part, below = w.rows - next;
    factor_columns(lu, first, part);
    const MatrixView<T> u = w.block(first, next, part, rest);
    solve({w.block(first, first, part, part), true, true}, u);
    updates_.eliminate(w.block(next, first, below, part), u, w.block(next, next, below, rest));
    first = next;
    count = rest;
  }
  const Size rows = w.rows - first, next = first + count;
  blocks_.factor_panel(w.block(first, first, rows, count), lu.pivoting, lu.pivots + first, lu.report);
  blocks_.interchange(lu.pivots + first, count, w.block(first, 0, rows, first),
                      w.block(first, next, rows, w.columns - next));
}

/// Also takes the first rows alone of a matrix, from its diagonal on.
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
  blocks_.solve_block(Triangle<T>{diagonal, false, false}.transposed(), w.block(0, w.rows, w.rows, w.columns - w.rows));
}

template <class T>
void Elimination<T>::solve(const Triangle<T>& t, MatrixView<T> b) {
  const Size order = t.order();
  if (order <= block_width_) return blocks_.solve_block(t, b);
  const Size part = first_part(order), rest = order - part;
  const Size start = t.lower ? 0 : rest, others = t.lower ? part : 0;
  const MatrixView<T> solved = b.block(start, 0, part, b.columns), open = b.block(others, 0, rest, b.columns);
  solve(t.diagonal_block(start, part), solved);
  updates_.substitute(t.entries.block(others, start, rest, part), solved, open);
  solve(t.diagonal_block(others, rest), open);
}

template class Elimination<float>;
template class Elimination<double>;

}  // namespace mxp::dense
