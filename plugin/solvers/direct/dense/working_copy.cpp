#include "solvers/direct/dense/working_copy.hpp"

#include <optional>

#include "api/buffer.hpp"
#include "solvers/direct/dense/arriving_matrix.hpp"
#include "solvers/direct/dense/inverted_blocks.hpp"
#include "solvers/direct/dense/look_ahead.hpp"
#include "solvers/direct/dense/unpivoted.hpp"

namespace mxp::dense {
namespace {

template <class T>
class WholeCopy final : public WorkingCopy<T> {
 public:
  WholeCopy(Backend& backend, WorkingKernels<T>& kernels, Size order) : backend_(backend), kernels_(kernels) {
    const Size padded = round_up(order, kernels.blocks->granule()), stride = row_stride_for<T>(padded);
    storage_ = Buffer<T>(backend.runtime, padded * stride, label_of_factors<T>);
    w_ = {storage_.data(), padded, padded, stride, 1};
  }

  Size order() const override { return w_.rows; }

  MatrixView<Scalar32> whole_in_fp32() const override {
    if constexpr (is_fp32<T>) return w_;
    return {};
  }

  void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing) override {
    kernels_.conversions->narrow(a, narrowing, w_);
  }

  void factor(const FactorPlan& plan, Elimination<T>& elimination, std::int32_t* pivots, PanelReport* report) override {
    l_.reset();
    u_.reset();
    is_lu_ = plan.method == Method::lu;
    inverted_width_ = plan.blocking.inverted_width;
    elimination.updates().reserve(w_.rows, deepest_update(plan));
    of_outer_panels_ = {};
    const Blocking& blocking = plan.blocking;
    if constexpr (is_fp32<T>) {
      if (plan.arriving) return factor_on_arrival(*plan.arriving, elimination, pivots, report);
      if (blocking.look_ahead) {
        LookAhead look_ahead(backend_, elimination, blocking.outer_width, *blocking.look_ahead, work_);
        look_ahead.factor_lu(w_, pivots, report);
        of_outer_panels_ = dense::describe(look_ahead.record());
        return;
      }
      if (blocking.unpivoted && kernels_.blocks->family() != KernelFamily::portable) {
        UnpivotedElimination unpivoted(backend_, elimination, blocking.outer_width, *blocking.unpivoted);
        is_lu_ ? unpivoted.factor_lu(w_, pivots, report) : unpivoted.factor_cholesky(w_, report);
        of_outer_panels_ = dense::describe(unpivoted.record());
        return;
      }
    }
    is_lu_ ? elimination.factor_lu(w_, plan.pivoting, pivots, report) : elimination.factor_cholesky(w_, report);
  }

  MatrixView<T> make_room(Size columns) override { return room_in(work_, columns); }

  void solve(Elimination<T>& elimination, Part first, Part second, MatrixView<T> x) override {
    if constexpr (is_fp32<T>) {
      // The products with the inverses do not conjugate, as those of Cholesky would have to.
      if (x.columns > 1 && inverted_width_ > 0 && is_lu_) {
        const MatrixView<T> y = room_in(more_work_, x.columns);
        inverted(elimination, first).solve(first.of_transpose, x, y);
        return inverted(elimination, second).solve(second.of_transpose, y, x);
      }
    }
    for (const Part& part : {first, second}) {
      part.solve(*backend_.pieces, x, [&] {
        const Triangle<T> t{part.of_transpose ? w_.transposed() : w_, part.lower, part.unit_diagonal};
        if constexpr (is_fp32<T>) {
          if (x.columns == 1 && inverted_width_ > 0 && kernels_.blocks->family() != KernelFamily::portable)
            return kernels_.blocks->solve_vector(t, x.data, inverted(elimination, part).inverses());
        }
        elimination.solve(t, x);
      });
    }
  }

  Report describe() const override {
    Report report = of_outer_panels_;
    if (!u_) return report;
    report.say("triangular solves: by the inverses of diagonal blocks of order ", inverted_width_);
    report.set("inverted_blocks", inverted_width_);
    return report;
  }

 private:
  /// A pair of updates in one term takes less room than a single one in two terms.
  Size deepest_update(const FactorPlan& plan) const {
    const Size width = plan.blocking.outer_width;
    const bool pairs = plan.blocking.unpivoted && w_.rows - 2 * width > plan.blocking.unpivoted->least_order_to_pair;
    return pairs && mxp::describe(plan.updates.format).terms == 1 ? 2 * width : width;
  }

  void factor_on_arrival(ArrivingMatrix& a, Elimination<Scalar32>& elimination, std::int32_t* pivots,
                         PanelReport* report) {
    const Size n = a.guess().evidence.order;
    const MatrixView<Scalar32> w = whole_in_fp32();
    storage_.zero();
    backend_.pieces->add_to_diagonal(1, w.block(n, n, w.rows - n, w.rows - n));
    elimination.factor_lu_on_arrival(
        w, a.block_rows(), [&](Size first) { a.fill(first, w); }, pivots, report);
  }

  MatrixView<T> room_in(Buffer<T>& work, Size columns) {
    if (work.size() < w_.rows * columns) {
      work = Buffer<T>(backend_.runtime, w_.rows * columns, "right-hand sides in the working precision");
    }
    return {work.data(), w_.rows, columns, columns, 1};
  }

  const InvertedBlocks& inverted(Elimination<T>& elimination, Part part) {
    const bool is_l = part.unit_diagonal;
    std::optional<InvertedBlocks>& blocks = is_l ? l_ : u_;
    if (!blocks) blocks.emplace(backend_, elimination.updates(), Triangle<T>{w_, is_l, is_l}, inverted_width_);
    return *blocks;
  }

  Backend& backend_;
  WorkingKernels<T>& kernels_;
  Buffer<T> storage_, work_, more_work_;
  MatrixView<T> w_;
  Report of_outer_panels_;
  bool is_lu_ = true;
  Size inverted_width_ = 0;
  std::optional<InvertedBlocks> l_, u_;
};

}  // namespace

template <class T>
std::unique_ptr<WorkingCopy<T>> make_whole_copy(Backend& backend, WorkingKernels<T>& kernels, Size order) {
  return std::make_unique<WholeCopy<T>>(backend, kernels, order);
}

template std::unique_ptr<WorkingCopy<Scalar32>> make_whole_copy(Backend&, WorkingKernels<Scalar32>&, Size);
template std::unique_ptr<WorkingCopy<Scalar>> make_whole_copy(Backend&, WorkingKernels<Scalar>&, Size);

}  // namespace mxp::dense
