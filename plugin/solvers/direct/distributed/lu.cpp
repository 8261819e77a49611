#include "parallel/broadcast.hpp"
#include "solvers/direct/dense/working_copy.hpp"
#include "solvers/direct/distributed/eliminations.hpp"
#include "solvers/direct/distributed/interchange.hpp"
#include "solvers/direct/distributed/operands.hpp"
#include "solvers/direct/distributed/panel.hpp"

namespace mxp::dense {
namespace {

/// A CPU polls for the next panel after updating this many rows. A GPU needs no polling: it computes while its host
/// waits.
constexpr Size rows_between_looks = 256;

template <class T>
class BlockCyclicLu {
 public:
  BlockCyclicLu(EliminationContext<T>& context, const BlockCyclicMatrix<T>& w, Pivoting pivoting, PanelReport* report)
      : context_(context),
        w_(w),
        rows_(w.grid.rows),
        columns_(w.grid.columns),
        end_(rows_.blocks()),
        pivoting_(pivoting),
        report_(report),
        operands_(context, bounds_of_lu),
        panel_(context, w, 0),
        interchange_(context, w),
        along_row_(context.network),
        down_column_(context.network) {
    const Size width = rows_.width(0);
    for (StagingBuffer& staged : for_row_) {
      staged = StagingBuffer(context.backend, context.network,
                             head_bytes(width, true) + operands_.bytes(w.local.rows, width), "panel's message");
    }
    for_column_ = StagingBuffer(context.backend, context.network, operands_.bytes(w.local.columns, width), "rows of U",
                                rows_.group.size > 1);
  }

  void run(std::int32_t* pivots) {
    start_panel(0);
    for (Size k = 0; k < end_; ++k) {
      along_row_.finish();
      const Factored panel = factored(k);
      context_.backend.runtime.copy(pivots + rows_.start(k), panel.pivots, rows_.width(k) * sizeof(std::int32_t));
      interchange_.apply(k, panel.pivots);
      if (k + 1 == end_) break;

      const Operand<T> u = solve_row(k, panel.diagonal);
      const MatrixView<T> next = w_.part(k + 1, end_, k + 1, k + 2), rest = w_.part(k + 1, end_, k + 2, end_);
      operands_.eliminate(panel.below, u.part(0, next.columns), next);
      start_panel(k + 1);
      if (rest.columns > 0) update(panel.below, u.part(next.columns, rest.columns), rest);
    }
  }

 private:
  /// What a row of the grid needs of a panel, as one message.
  struct Factored {
    std::int32_t* pivots;
    MatrixView<T> diagonal;  ///< empty but in the diagonal's row
    Operand<T> below;
    StagingBuffer& staged;
    std::span<std::byte> bytes;
  };

  static Size head_bytes(Size width, bool has_diagonal) {
    return round_up(width * sizeof(std::int32_t), 256) + (has_diagonal ? round_up(width * width * sizeof(T), 256) : 0);
  }

  Factored factored(Size k) {
    StagingBuffer& staged = for_row_[k % 2];
    const Size width = rows_.width(k), head = head_bytes(width, rows_.owns(k));
    const Operand<T> below =
        operands_.lay_out(staged.data() + head, Side::left, rows_.count_from(k + 1, rows_.group.own), width, true);
    auto* const diagonal = reinterpret_cast<T*>(staged.data() + head_bytes(width, false));
    return {staged.data<std::int32_t>(), packed(diagonal, rows_.owns(k) ? width : 0, width), below, staged,
            bytes_of(staged.data(), head + std::ssize(below.bytes))};
  }

  void start_panel(Size k) {
    const Factored panel = factored(k);
    if (columns_.owns(k)) {
      const MatrixView<T> whole = panel_.gather(k);
      if (rows_.owns(k)) factor(whole, panel.pivots);
      panel_.scatter();
      down_column_.start(panel.staged, bytes_of(panel.pivots, rows_.width(k)), rows_.group, rows_.owner(k));
      down_column_.finish();
      context_.pieces().copy(w_.part(k, k + 1, k, k + 1), panel.diagonal);
      operands_.fill(w_.part(k + 1, end_, k, k + 1), panel.below);
    }
    along_row_.start(panel.staged, panel.bytes, columns_.group, columns_.owner(k));
  }

  /// Even a rank that has failed must name rows that exist.
  void factor(MatrixView<T> whole, std::int32_t* pivots) {
    context_.local.attempt([&] { context_.elimination.factor_lu(whole, pivoting_, pivots, report_); });
    if (context_.local.has_failed()) context_.backend.runtime.zero(pivots, whole.columns * sizeof(std::int32_t));
  }

  /// Block row k of U, for this rank's columns.
  Operand<T> solve_row(Size k, MatrixView<const T> diagonal) {
    const MatrixView<T> row = w_.part(k, k + 1, k + 1, end_);
    const Operand<T> u = operands_.lay_out(for_column_.data(), Side::right, row.columns, rows_.width(k), false);
    if (rows_.owns(k) && row.columns > 0) {
      context_.local.attempt([&] { context_.elimination.solve({diagonal, true, true}, row); });
      operands_.fill(row.transposed(), u);
    }
    down_column_.start(for_column_, u.bytes, rows_.group, rows_.owner(k));
    down_column_.finish();
    return u;
  }

  void update(const Operand<T>& l, const Operand<T>& u, MatrixView<T> c) {
    for (Size first = 0, count = 0; first < c.rows; first += count) {
      const bool is_undisturbed = context_.backend.device.is_gpu || along_row_.advance();
      count = is_undisturbed ? c.rows - first : std::min(rows_between_looks, c.rows - first);
      operands_.eliminate(l.part(first, count), u, rows_of(c, first, count));
    }
  }

  EliminationContext<T>& context_;
  const BlockCyclicMatrix<T>& w_;
  const Axis &rows_, &columns_;
  Size end_;
  Pivoting pivoting_;
  PanelReport* report_;
  Operands<T> operands_;
  Panel<T> panel_;
  Interchange<T> interchange_;
  StagingBuffer for_row_[2];  ///< the next panel arrives while the last is in use
  StagingBuffer for_column_;
  Broadcast along_row_, down_column_;
};

}  // namespace

template <class T>
void factor_block_cyclic_lu(EliminationContext<T>& context, const BlockCyclicMatrix<T>& w, Pivoting pivoting,
                            std::int32_t* pivots, PanelReport* report) {
  std::optional<BlockCyclicLu<T>> lu;
  context.network.communicator().check_collectively([&] { lu.emplace(context, w, pivoting, report); });
  lu->run(pivots);
  context.share_errors();
}

template void factor_block_cyclic_lu(EliminationContext<Scalar32>&, const BlockCyclicMatrix<Scalar32>&, Pivoting,
                                     std::int32_t*, PanelReport*);
template void factor_block_cyclic_lu(EliminationContext<Scalar>&, const BlockCyclicMatrix<Scalar>&, Pivoting,
                                     std::int32_t*, PanelReport*);

}  // namespace mxp::dense
