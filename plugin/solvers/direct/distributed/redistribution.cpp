#include "solvers/direct/distributed/redistribution.hpp"

namespace mxp::dense {
namespace {

/// A column keeps its scale if its largest entry is 1/16 or more, as on one rank.
void find_column_exponents(RowLayout& layout, MatrixView<const Scalar> a, const Narrowing& narrowing) {
  Backend& backend = layout.backend();
  std::vector<std::int32_t> exponents(layout.order());
  const std::size_t bytes = exponents.size() * sizeof(std::int32_t);
  backend.pieces->find_column_exponents(a, narrowing.row_exponents + layout.first(), narrowing.column_exponents);
  backend.runtime.download(exponents.data(), narrowing.column_exponents, bytes);
  std::vector<double> largest(exponents.begin(), exponents.end());
  layout.communicator().maximum(largest);
  std::transform(largest.begin(), largest.end(), exponents.begin(), [](double exponent) {
    return exponent >= -3 || exponent == PieceKernels::no_exponent ? 0 : static_cast<std::int32_t>(-exponent);
  });
  backend.runtime.upload(narrowing.column_exponents, exponents.data(), bytes);
}

/// A rank's rows of A are a run of W's columns. Each round moves one block row of W for each row of the grid, so the
/// messages need little memory, and all ranks receive at once.
template <class T>
class Redistribution {
 public:
  Redistribution(RowLayout& layout, MatrixView<const Scalar> a, const Narrowing& narrowing,
                 const BlockCyclicMatrix<T>& w)
      : layout_(layout),
        network_(*layout.network()),
        pieces_(*layout.backend().pieces),
        a_(a),
        narrowing_(narrowing),
        w_(w),
        rows_{w.grid.rows.group, layout.order(), w.grid.rows.block},
        columns_(w.grid.columns) {
    const Size height = std::min(rows_.block * rows_.group.size, rows_.order);
    layout.communicator().check_collectively([&] {
      outgoing_ = StagingBuffer(layout.backend(), network_, height * layout.size() * sizeof(T), "outgoing entries");
      incoming_ =
          StagingBuffer(layout.backend(), network_, rows_.width(0) * w.local.columns * sizeof(T), "incoming entries");
    });
  }

  void run() {
    for (Size first = 0; first < rows_.blocks(); first += rows_.group.size) {
      const Size own = first + rows_.group.own;
      const std::vector<Message> sent = pack(first);
      std::vector<Message> awaited;
      for_each_arrival(own, [&](int rank, MatrixView<T> from, MatrixView<T>) {
        awaited.push_back({incoming_.incoming(bytes_of(from)), rank});
      });
      network_.exchange(sent, awaited);
      for (const Message& message : awaited) incoming_.open(message.bytes);
      for_each_arrival(own, [&](int, MatrixView<T> from, MatrixView<T> to) { pieces_.copy(from, to); });
    }
  }

 private:
  struct Run {
    Size first, count;
  };

  /// Where a column of the grid keeps what it gets of one rank's run.
  Run run_of(int rank, int q) const {
    const Size first = columns_.count_before(layout_.owners().start_of(rank), q);
    return {first, columns_.count_before(layout_.owners().start_of(rank + 1), q) - first};
  }

  MatrixView<T> place_of(Size i, Run run) const {
    return w_.local.block(w_.grid.rows.local(i), run.first, rows_.width(i), run.count);
  }

  std::vector<Message> pack(Size first) {
    std::vector<Message> messages;
    T* next = outgoing_.data<T>();
    for (int p = 0; p < rows_.group.size; ++p) {
      for (int q = 0; q < columns_.group.size; ++q) {
        const Size i = first + p;
        const Run run = run_of(network_.rank(), q);
        const int rank = w_.grid.rank_at(p, q);
        if (rank == network_.rank()) {
          narrow(i, q, place_of(i, run));
          continue;
        }
        narrow(i, q, packed(next, rows_.width(i), run.count));
        messages.push_back({outgoing_.outgoing(bytes_of(next, rows_.width(i) * run.count)), rank});
        next += rows_.width(i) * run.count;
      }
    }
    return messages;
  }

  /// What this rank has of block row i for column q of the grid.
  void narrow(Size i, int q, MatrixView<T> to) {
    const Size begin = layout_.first(), end = begin + layout_.size();
    Size filled = 0;
    for (Size j = columns_.next_block(begin / columns_.block, q); filled < to.columns; j += columns_.group.size) {
      const Size first = std::max(columns_.start(j), begin), count = std::min(columns_.start(j + 1), end) - first;
      pieces_.narrow(a_.block(first - begin, rows_.start(i), count, to.rows), narrowing_.row_exponents + first,
                     narrowing_.column_exponents + rows_.start(i), to.block(0, filled, to.rows, count));
      filled += count;
    }
  }

  /// Calls visit(sender, its message, its place in W) for block row i.
  template <class Visit>
  void for_each_arrival(Size i, const Visit& visit) {
    for (int rank = 0; rank < layout_.owners().ranks(); ++rank) {
      const Run run = run_of(rank, columns_.group.own);
      if (rank == network_.rank()) continue;
      visit(rank, packed(incoming_.data<T>() + rows_.width(i) * run.first, rows_.width(i), run.count),
            place_of(i, run));
    }
  }

  RowLayout& layout_;
  Network& network_;
  PieceKernels& pieces_;
  MatrixView<const Scalar> a_;
  const Narrowing& narrowing_;
  const BlockCyclicMatrix<T>& w_;
  Axis rows_;  ///< without the padding
  Axis columns_;
  StagingBuffer outgoing_, incoming_;
};

}  // namespace

template <class T>
void redistribute(RowLayout& layout, MatrixView<const Scalar> a, const Narrowing& narrowing,
                  const BlockCyclicMatrix<T>& w) {
  Backend& backend = layout.backend();
  const auto& [rows, columns] = w.grid;
  if (!narrowing.symmetric) find_column_exponents(layout, a, narrowing);
  if (rows.order > layout.order()) backend.runtime.zero(w.local.data, w.local.rows * w.local.row_stride * sizeof(T));
  Redistribution<T>(layout, a, narrowing, w).run();

  for (Size k = 0; k < rows.blocks(); ++k) {
    if (!rows.owns(k) || !columns.owns(k)) continue;
    const MatrixView<T> block = w.part(k, k + 1, k, k + 1);
    const Size used = std::min(layout.order() - rows.start(k), block.rows), padding = block.rows - used;
    if (narrowing.shift != 0) backend.pieces->add_to_diagonal(narrowing.shift, block.block(0, 0, used, used));
    if (padding > 0) backend.pieces->add_to_diagonal(1, block.block(used, used, padding, padding));
  }
}

template void redistribute(RowLayout&, MatrixView<const Scalar>, const Narrowing&, const BlockCyclicMatrix<Scalar32>&);
template void redistribute(RowLayout&, MatrixView<const Scalar>, const Narrowing&, const BlockCyclicMatrix<Scalar>&);

}  // namespace mxp::dense
