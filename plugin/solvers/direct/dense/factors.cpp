#include "solvers/direct/dense/factors.hpp"

#include <numeric>

#include "api/buffer.hpp"
#include "api/error.hpp"
#include "solvers/direct/dense/working_copy.hpp"
#include "solvers/direct/distributed/block_cyclic_copy.hpp"

namespace mxp::dense {
namespace {

/// With W = (R A C)^T = P^T L U, the inverse of A is C P^T L^-T U^-T R. For Cholesky, L = U^H, P = I and C = R.
template <class T>
class WorkingFactors final : public Factors {
 public:
  WorkingFactors(RowLayout& layout, const GridPlan& grid)
      : layout_(layout), backend_(layout.backend()), runtime_(backend_.runtime) {
    backend_.dense->make(layout.order(), kernels_);
    w_ = layout.network() ? make_block_cyclic_copy(layout, *kernels_.blocks, grid)
                          : make_whole_copy(backend_, kernels_, layout.order());
    indices_ = Buffer<std::int32_t>(runtime_, 3 * w_->order(), "scales and pivots");
  }

  MatrixView<Scalar32> room_for_early_copy() override { return w_->whole_in_fp32(); }

  bool factor(MatrixView<const Scalar> a, const MatrixSurvey& survey, const FactorPlan& plan) override {
    plan_ = plan;
    elimination_.reset();
    updates_.reset();
    const std::vector<std::int32_t>& exponents = is_lu() ? survey.row_exponents : survey.symmetric_exponents;
    runtime_.upload(row_exponents(), exponents.data(), exponents.size() * sizeof(std::int32_t));
    plan.arriving ? runtime_.zero(column_exponents(), w_->order() * sizeof(std::int32_t))
                  : w_->narrow(a, {row_exponents(), column_exponents(), !is_lu(), plan.shift, plan.has_early_copy});

    Buffer<PanelReport> report(runtime_, 1, "report of the panels");
    report.zero();
    updates_.emplace(backend_, plan.updates);
    elimination_.emplace(*kernels_.blocks, *updates_, plan.blocking.outer_width);
    w_->factor(plan, *elimination_, order_of_rows(), report.data());

    const PanelReport own = read_back(runtime_, report.data());
    std::array totals{static_cast<double>(own.broke_down), static_cast<double>(own.unpivoted)};
    layout_.communicator().sum(totals);
    unpivoted_panels_ = static_cast<int>(totals[1]);
    if (totals[0] == 0 && is_lu()) turn_pivots_into_order();
    return totals[0] == 0;
  }

  void solve(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed) override {
    transposed ^= plan_.is_of_transpose;
    const MatrixView<T> work = w_->make_room(b.columns == 1 ? 1 : round_up(b.columns, 8));
    if (norm_exponents_.size() < work.columns) {
      norm_exponents_ = Buffer<std::int32_t>(runtime_, work.columns, "scales of the right-hand sides");
    }
    const Transfer by_rows{row_exponents(), nullptr, norm_exponents_.data()};
    const Transfer by_columns{column_exponents(), is_lu() ? order_of_rows() : nullptr, norm_exponents_.data()};
    const Part u{false, false, false},
        l = is_lu() ? Part{false, true, true} : Part{true, true, false, has_complex_scalars};

    kernels_.conversions->gather(layout_.whole(b), transposed ? by_columns : by_rows, work);
    w_->solve(*elimination_, transposed ? l : u.transposed(), transposed ? u : l.transposed(), work);
    layout_.sum(
        [&](MatrixView<Scalar> whole) {
          kernels_.conversions->scatter(work, transposed ? by_rows : by_columns, whole);
        },
        x);
  }

  std::vector<std::int32_t> exponents(bool of_rows) const override {
    std::vector<std::int32_t> found(layout_.order());
    runtime_.download(found.data(), of_rows != plan_.is_of_transpose ? row_exponents() : column_exponents(),
                      found.size() * sizeof(std::int32_t));
    return found;
  }

  Report describe() const override {
    Report report = w_->describe();
    report.say("update flops: ", report.quote(dense::describe(updates_->shares())));
    report.say("panels and triangular solves: ", kernels_.blocks->describe());
    report.set("updates_aside", updates_->count_aside());
    report.set("kernels", name_of(kernels_.blocks->family()));
    const Size panels = ceil_div(w_->order(), kernels_.blocks->block_width());
    if (unpivoted_panels_ > 0)
      report.say("panels that proved to need no pivoting: ", unpivoted_panels_, " of ", panels);
    report.set("panels", panels);
    report.set("unpivoted_panels", unpivoted_panels_);
    if (plan_.shift > 0) report.say("shift of the equilibrated diagonal: ", plan_.shift);
    report.set("shift", plan_.shift);
    report.set("early_copy", plan_.has_early_copy);
    if (plan_.arriving) report.say("factored during the upload");
    report.set("during_upload", plan_.arriving != nullptr);
    return report;
  }

 private:
  bool is_lu() const { return plan_.method == Method::lu; }
  std::int32_t* row_exponents() const { return indices_.data(); }
  std::int32_t* column_exponents() const { return indices_.data() + (is_lu() ? w_->order() : 0); }
  /// Holds the pivots while the factorization runs.
  std::int32_t* order_of_rows() const { return indices_.data() + 2 * w_->order(); }

  void turn_pivots_into_order() {
    std::vector<std::int32_t> pivots(w_->order());
    runtime_.download(pivots.data(), order_of_rows(), pivots.size() * sizeof(std::int32_t));
    std::vector<std::int32_t> order(pivots.size());
    std::iota(order.begin(), order.end(), 0);
    for (Size j = 0; j < std::ssize(pivots); ++j) std::swap(order[j], order[j + pivots[j]]);
    runtime_.upload(order_of_rows(), order.data(), order.size() * sizeof(std::int32_t));
  }

  RowLayout& layout_;
  Backend& backend_;
  Runtime& runtime_;
  WorkingKernels<T> kernels_;
  std::unique_ptr<WorkingCopy<T>> w_;
  Buffer<std::int32_t> indices_, norm_exponents_;
  FactorPlan plan_;
  std::optional<Updates<T>> updates_;
  std::optional<Elimination<T>> elimination_;
  int unpivoted_panels_ = 0;
};

}  // namespace

std::unique_ptr<Factors> make_factors(RowLayout& layout, const GridPlan& grid, bool in_fp64) {
  std::unique_ptr<Factors> factors;
  layout.communicator().check_collectively([&] {
    if (in_fp64) {
      factors = std::make_unique<WorkingFactors<Scalar>>(layout, grid);
    } else {
      factors = std::make_unique<WorkingFactors<Scalar32>>(layout, grid);
    }
  });
  return factors;
}

}  // namespace mxp::dense
