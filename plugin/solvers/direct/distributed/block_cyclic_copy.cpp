#include "solvers/direct/distributed/block_cyclic_copy.hpp"

#include "api/error.hpp"
#include "solvers/direct/distributed/eliminations.hpp"
#include "solvers/direct/distributed/operands.hpp"
#include "solvers/direct/distributed/redistribution.hpp"
#include "solvers/direct/distributed/substitution.hpp"

namespace mxp::dense {
namespace {

/// Blocks start where the kernels' own do, and where the bands of a rounded operand do.
template <class T>
Grid make_grid(RowLayout& layout, const BlockOperations<T>& blocks, const GridPlan& plan) {
  const Size granule = blocks.granule(), order = round_up(layout.order(), granule);
  const auto kind = static_cast<double>(granule << 16 | blocks.block_width());
  std::array extremes{kind, -kind};
  layout.communicator().maximum(extremes);
  if (extremes[0] != -extremes[1]) {
    throw Error(Error::Kind::unsupported, "The ranks' GPUs take panels of different widths; use -mxp_kernels portable");
  }
  const Size block = round_up(plan.block, std::max<Size>(granule, block_length));
  return Grid::of(layout.network()->rank(), plan.rows, plan.columns, order, block);
}

template <class T>
class BlockCyclicCopy final : public WorkingCopy<T> {
 public:
  BlockCyclicCopy(RowLayout& layout, const Grid& grid)
      : layout_(layout), backend_(layout.backend()), network_(*layout.network()) {
    const Size rows = grid.rows.local_size(), columns = grid.columns.local_size(), stride = row_stride_for<T>(columns);
    storage_ = Buffer<T>(backend_.runtime, rows * stride, label_of_factors<T>);
    w_ = {grid, {storage_.data(), rows, columns, stride, 1}};
  }

  Size order() const override { return w_.grid.rows.order; }

  void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing) override {
    redistribute(layout_, a, narrowing, w_);
  }

  void factor(const FactorPlan& plan, Elimination<T>& elimination, std::int32_t* pivots, PanelReport* report) override {
    EliminationContext<T> context{backend_, network_, elimination};
    is_lu_ = plan.method == Method::lu;
    format_of_panels_ = Operands<T>(context, {}).format();
    is_lu_ ? factor_block_cyclic_lu(context, w_, plan.pivoting, pivots, report)
           : factor_block_cyclic_cholesky(context, w_, report);
  }

  MatrixView<T> make_room(Size columns) override {
    if (!substitution_ || substitution_->capacity() < columns)
      substitution_.emplace(backend_, network_, w_.grid, columns);
    return substitution_->vectors(columns);
  }

  void solve(Elimination<T>& elimination, Part first, Part second, MatrixView<T> x) override {
    EliminationContext<T> context{backend_, network_, elimination};
    for (const Part& part : {first, second}) {
      part.solve(*backend_.pieces, x, [&] {
        substitution_->solve(context, part.of_transpose ? w_.transposed() : w_, part.lower, part.unit_diagonal, x);
      });
    }
    context.share_errors();
    const auto& [rows, columns] = w_.grid;
    for (Size k = 0; k < rows.blocks(); ++k) {
      const std::span<std::byte> block = bytes_of(rows_of(x, rows.start(k), rows.width(k)));
      if (!rows.owns(k) || !columns.owns(k)) backend_.runtime.zero(block.data(), block.size());
    }
  }

  Report describe() const override {
    const auto& [rows, columns] = is_lu_ ? w_.grid : w_.grid.transposed();
    Report report;
    report.say("grid: ", rows.group.size, " x ", columns.group.size, " ranks, blocks of ", rows.block,
               "; panels travel in ", format_of_panels_, " through ",
               report.quote(describe_transfer(backend_.device, network_.is_gpu_aware()), "grid."));
    report.set("grid.rows", rows.group.size);
    report.set("grid.columns", columns.group.size);
    report.set("grid.block", rows.block);
    report.set("grid.format", format_of_panels_);
    return report;
  }

 private:
  RowLayout& layout_;
  Backend& backend_;
  Network& network_;
  Buffer<T> storage_;
  BlockCyclicMatrix<T> w_;
  std::optional<Substitution<T>> substitution_;
  bool is_lu_ = true;
  const char* format_of_panels_ = "";
};

}  // namespace

template <class T>
std::unique_ptr<WorkingCopy<T>> make_block_cyclic_copy(RowLayout& layout, const BlockOperations<T>& blocks,
                                                       const GridPlan& plan) {
  return std::make_unique<BlockCyclicCopy<T>>(layout, make_grid(layout, blocks, plan));
}

template std::unique_ptr<WorkingCopy<Scalar32>> make_block_cyclic_copy(RowLayout&, const BlockOperations<Scalar32>&,
                                                                       const GridPlan&);
template std::unique_ptr<WorkingCopy<Scalar>> make_block_cyclic_copy(RowLayout&, const BlockOperations<Scalar>&,
                                                                     const GridPlan&);

}  // namespace mxp::dense
