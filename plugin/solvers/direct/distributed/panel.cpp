#include "solvers/direct/distributed/panel.hpp"

#include "solvers/direct/dense/working_copy.hpp"

namespace mxp::dense {

template <class T>
Panel<T>::Panel(EliminationContext<T>& context, const BlockCyclicMatrix<T>& matrix, Size longest_share)
    : context_(context), matrix_(matrix), rows_(matrix.grid.rows) {
  const Size width = rows_.width(0), height = rows_.order;
  const bool is_row_major = matrix.is_row_major();
  const Size stride = row_stride_for<T>(is_row_major ? width : height);
  storage_ = Buffer<T>(context.backend.runtime, stride * (is_row_major ? height : width), "panel");
  whole_ = {storage_.data(), height, width, is_row_major ? stride : 1, is_row_major ? 1 : stride};
  if (rows_.group.size > 1) longest_share = std::max(longest_share, rows_.count_from(0, 0));
  staged_ = StagingBuffer(context.backend, context.network, longest_share * width * sizeof(T), "part of a panel",
                          rows_.group.size > 1);
}

template <class T>
MatrixView<T> Panel<T>::gather(Size k) {
  k_ = k;
  whole_.rows = rows_.order - rows_.start(k);
  whole_.columns = rows_.width(k);
  const MatrixView<T> own = matrix_.part(k, rows_.blocks(), k, k + 1);
  if (!rows_.owns(k)) {
    context_.pieces().copy(own, in_buffer(own.rows));
    staged_.send(bytes_of(in_buffer(own.rows)), rows_.group.rank_of(rows_.owner(k)));
    return {};
  }
  for (int p = 0; p < rows_.group.size; ++p) {
    const MatrixView<T> share = p == rows_.group.own ? own : in_buffer(rows_.count_from(k, p));
    if (p != rows_.group.own) staged_.receive(bytes_of(share), rows_.group.rank_of(p));
    for_each_block(rows_, p, k, share,
                   [&](MatrixView<T> rows, MatrixView<T> part) { context_.pieces().copy(part, rows); });
  }
  return whole_;
}

template <class T>
void Panel<T>::scatter() {
  const MatrixView<T> own = matrix_.part(k_, rows_.blocks(), k_, k_ + 1);
  if (!rows_.owns(k_)) {
    staged_.receive(bytes_of(in_buffer(own.rows)), rows_.group.rank_of(rows_.owner(k_)));
    return context_.pieces().copy(in_buffer(own.rows), own);
  }
  for (int step = 1; step < rows_.group.size; ++step) {
    const int p = rows_.owner(k_ + step);
    const MatrixView<T> share = share_of(rows_, p);
    staged_.send(bytes_of(share), rows_.group.rank_of(p));
  }
  for_each_block(rows_, rows_.group.own, k_, own,
                 [&](MatrixView<T> rows, MatrixView<T> part) { context_.pieces().copy(rows, part); });
}

template <class T>
MatrixView<T> Panel<T>::share_of(const Axis& axis, int member) {
  const MatrixView<T> share = in_buffer(axis.count_from(k_ + 1, member));
  for_each_block(axis, member, k_ + 1, share,
                 [&](MatrixView<T> rows, MatrixView<T> part) { context_.pieces().copy(rows, part); });
  return share;
}

template <class T>
MatrixView<T> Panel<T>::in_buffer(Size rows) const {
  return packed(staged_.data<T>(), rows, whole_.columns, matrix_.is_row_major());
}

template <class T>
template <class Move>
void Panel<T>::for_each_block(const Axis& axis, int member, Size first, MatrixView<T> share, const Move& move) const {
  const Size run = axis.group.size == 1 ? share.rows : axis.block;
  for (Size done = 0, i = axis.next_block(first, member); done < share.rows; done += run, i += axis.group.size) {
    const Size count = std::min(run, share.rows - done);
    move(rows_of(whole_, axis.start(i) - axis.start(k_), count), rows_of(share, done, count));
  }
}

template class Panel<Scalar32>;
template class Panel<Scalar>;

}  // namespace mxp::dense
