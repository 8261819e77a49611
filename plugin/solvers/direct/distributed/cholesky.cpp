#include "parallel/broadcast.hpp"
#include "solvers/direct/distributed/eliminations.hpp"
#include "solvers/direct/distributed/operands.hpp"
#include "solvers/direct/distributed/panel.hpp"

namespace mxp::dense {
namespace {

/// Works on L = U^T, so that its panels are block columns as LU's are. Both operands of an update are rows of the
/// panel: those of the rank's own rows on the left, and the conjugates of those of its own columns on the right.
template <class T>
class BlockCyclicCholesky {
 public:
  BlockCyclicCholesky(EliminationContext<T>& context, const BlockCyclicMatrix<T>& w, PanelReport* report)
      : context_(context),
        l_(w.transposed()),
        rows_(l_.grid.rows),
        columns_(l_.grid.columns),
        end_(rows_.blocks()),
        report_(report),
        operands_(context, bounds_of_cholesky),
        panel_(context, l_, columns_.count_from(0, 0)),
        along_row_(context.network),
        down_column_(context.network) {
    const auto make_staging_buffer = [&](Size lines) {
      return StagingBuffer(context.backend, context.network, operands_.bytes(lines, rows_.width(0)), "panel's message");
    };
    for (StagingBuffer& staged : for_row_) staged = make_staging_buffer(l_.local.rows);
    for (StagingBuffer& staged : for_column_) staged = make_staging_buffer(columns_.count_from(0, 0));
  }

  void run() {
    start_panel(0);
    for (Size k = 0; k + 1 < end_; ++k) {
      along_row_.finish();
      down_column_.finish();
      if (columns_.owns(k + 1)) update(k, k + 1);
      start_panel(k + 1);
      for (Size j = columns_.next_block(k + 2, columns_.group.own); j < end_; j += columns_.group.size) {
        // In this order, since both may come from one rank.
        if (!context_.backend.device.is_gpu && along_row_.advance()) down_column_.advance();
        update(k, j);
      }
    }
  }

 private:
  Operand<T> left(Size k) const {
    const Size lines = rows_.count_from(k + 1, rows_.group.own);
    return operands_.lay_out(for_row_[k % 2].data(), Side::left, lines, rows_.width(k), false);
  }
  Operand<T> right(Size k, int q) const {
    return operands_.lay_out(for_column_[k % 2].data(), Side::right, columns_.count_from(k + 1, q), rows_.width(k),
                             false);
  }

  void start_panel(Size k) {
    const bool has_diagonal = rows_.owns(k) && columns_.owns(k);
    if (columns_.owns(k)) {
      const MatrixView<T> whole = panel_.gather(k);
      if (has_diagonal)
        context_.local.attempt([&] { context_.elimination.factor_cholesky(whole.transposed(), report_); });
      panel_.scatter();
      operands_.fill(l_.part(k + 1, end_, k, k + 1), left(k));
    }
    along_row_.start(for_row_[k % 2], left(k).bytes, columns_.group, columns_.owner(k));

    if (has_diagonal) supply_columns(k);
    const std::optional<int> supplier =
        columns_.owns(k) ? std::nullopt : std::optional(l_.grid.rank_at(rows_.owner(k), columns_.owner(k)));
    down_column_.start(for_column_[k % 2], right(k, columns_.group.own).bytes, rows_.group, rows_.owner(k), supplier);
  }

  /// Sends each column of the grid its right operand, and ends with its own.
  void supply_columns(Size k) {
    for (int step = 1; step <= columns_.group.size; ++step) {
      const int q = columns_.owner(k + step);
      operands_.fill(panel_.share_of(columns_, q), right(k, q), true);
      if (q != columns_.group.own) for_column_[k % 2].send(right(k, q).bytes, columns_.group.rank_of(q));
    }
  }

  /// Block column j, from its diagonal down, by panel k.
  void update(Size k, Size j) {
    const MatrixView<T> c = l_.part(j, end_, j, j + 1);
    if (c.rows == 0) return;
    operands_.eliminate(left(k).part(rows_.local(j) - rows_.local(k + 1), c.rows),
                        right(k, columns_.group.own).part(columns_.local(j) - columns_.local(k + 1), c.columns), c);
  }

  EliminationContext<T>& context_;
  BlockCyclicMatrix<T> l_;
  const Axis &rows_, &columns_;
  Size end_;
  PanelReport* report_;
  Operands<T> operands_;
  Panel<T> panel_;
  StagingBuffer for_row_[2], for_column_[2];  ///< the next panel arrives while the last is in use
  Broadcast along_row_, down_column_;
};

}  // namespace

template <class T>
void factor_block_cyclic_cholesky(EliminationContext<T>& context, const BlockCyclicMatrix<T>& w, PanelReport* report) {
  std::optional<BlockCyclicCholesky<T>> cholesky;
  context.network.communicator().check_collectively([&] { cholesky.emplace(context, w, report); });
  cholesky->run();
  context.share_errors();
}

template void factor_block_cyclic_cholesky(EliminationContext<Scalar32>&, const BlockCyclicMatrix<Scalar32>&,
                                           PanelReport*);
template void factor_block_cyclic_cholesky(EliminationContext<Scalar>&, const BlockCyclicMatrix<Scalar>&, PanelReport*);

}  // namespace mxp::dense
