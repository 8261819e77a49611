#include "solvers/dense/factors.hpp"

#include <numeric>

#include "api/buffer.hpp"
#include "api/error.hpp"
#include "solvers/dense/elimination.hpp"

namespace mxp::dense {
namespace {

Size round_up(Size size, Size multiple) { return (size + multiple - 1) / multiple * multiple; }

/// An odd multiple of 128 bytes, so that a column's entries spread over all cache sets and memory channels.
template <class T>
Size row_stride_for(Size columns) {
  constexpr Size line = 128 / sizeof(T);
  return (round_up(columns, line) / line | 1) * line;
}

/// With W = (R A C)^T = P^T L U, the inverse of A is C P^T L^-T U^-T R. For Cholesky, L = U^T, P = I and C = R.
template <class T>
class WorkingFactors final : public Factors {
 public:
  WorkingFactors(Backend& backend, Size order) : backend_(backend), runtime_(backend.runtime), order_(order) {
    backend.dense->make(order, kernels_);
    const Size padded = round_up(order, kernels_.blocks->granule()), stride = row_stride_for<T>(padded);
    storage_ = Buffer<T>(runtime_, padded * stride, sizeof(T) == sizeof(float) ? "FP32 factors" : "FP64 factors");
    w_ = {storage_.data(), padded, padded, stride, 1};
    indices_ = Buffer<std::int32_t>(runtime_, 3 * padded, "scales and pivots");
  }

  bool factor(MatrixView<const double> a, const MatrixSurvey& survey, const FactorPlan& plan) override {
    plan_ = plan;
    updates_.reset();
    const std::vector<std::int32_t>& exponents = is_lu() ? survey.row_exponents : survey.symmetric_exponents;
    runtime_.upload(row_exponents(), exponents.data(), order_ * sizeof(std::int32_t));
    Buffer<std::int32_t> asymmetry(runtime_, !is_lu() && backend_.device.is_gpu ? 1 : 0, "sign of asymmetry");
    asymmetry.zero();
    kernels_.conversions->narrow(a, {row_exponents(), column_exponents(), !is_lu(), plan.shift, asymmetry.data()}, w_);

    Buffer<PanelReport> report(runtime_, 1, "report of the panels");
    report.zero();
    updates_ = std::make_unique<Updates<T>>(backend_, plan.updates);
    updates_->reserve(w_.rows, plan.blocking.outer_width);
    if (is_lu()) {
      elimination().factor_lu(w_, plan.pivoting, order_of_rows(), report.data());
      turn_pivots_into_order();
    } else {
      elimination().factor_cholesky(w_, report.data());
    }
    report_ = read_back(runtime_, report.data());
    is_symmetric_ = !asymmetry.empty() && !read_back(runtime_, asymmetry.data());
    return !report_.broke_down;
  }

  void solve(MatrixView<const double> b, MatrixView<double> x, bool transposed) override {
    const MatrixView<T> work = work_block(b.columns);
    const Transfer by_rows{row_exponents(), nullptr, norm_exponents_.data()};
    const Transfer by_columns{column_exponents(), is_lu() ? order_of_rows() : nullptr, norm_exponents_.data()};
    const Triangle<T> u{w_, false, false}, l = is_lu() ? Triangle<T>{w_, true, true} : u.transposed();

    kernels_.conversions->gather(b, transposed ? by_columns : by_rows, work);
    for (const Triangle<T>& t : {transposed ? l : u.transposed(), transposed ? u : l.transposed()}) {
      b.columns == 1 ? kernels_.blocks->solve_vector(t, work.data) : elimination().solve(t, work);
    }
    kernels_.conversions->scatter(work, transposed ? by_rows : by_columns, x);
  }

  bool is_of_symmetric_matrix() const override { return is_symmetric_; }

  std::vector<std::int32_t> exponents(bool of_rows) const override {
    std::vector<std::int32_t> found(order_);
    runtime_.download(found.data(), of_rows ? row_exponents() : column_exponents(), order_ * sizeof(std::int32_t));
    return found;
  }

  std::vector<std::string> describe() const override {
    std::vector<std::string> lines{"update flops: " + dense::describe(updates_->shares()),
                                   "panels and triangular solves: " + kernels_.blocks->describe()};
    if (report_.unpivoted > 0) {
      lines.push_back(text("panels that proved to need no pivoting: ", report_.unpivoted, " of ",
                           w_.rows / kernels_.blocks->block_width(w_.rows)));
    }
    if (is_symmetric_) lines.emplace_back("the matrix proved exactly symmetric");
    if (plan_.shift > 0) lines.push_back(text("shift of the equilibrated diagonal: ", plan_.shift));
    return lines;
  }

 private:
  bool is_lu() const { return plan_.method == Method::lu; }
  std::int32_t* row_exponents() const { return indices_.data(); }
  std::int32_t* column_exponents() const { return indices_.data() + (is_lu() ? w_.rows : 0); }
  /// Holds the pivots while the factorization runs.
  std::int32_t* order_of_rows() const { return indices_.data() + 2 * w_.rows; }

  Elimination<T> elimination() { return {*kernels_.blocks, *updates_, w_.rows, plan_.blocking}; }

  void turn_pivots_into_order() {
    std::vector<std::int32_t> pivots(w_.rows), order(w_.rows);
    runtime_.download(pivots.data(), order_of_rows(), pivots.size() * sizeof(std::int32_t));
    std::iota(order.begin(), order.end(), 0);
    const Size width = elimination().block_width();
    for (Size j = 0; j < w_.rows; ++j) std::swap(order[j], order[j - j % width + pivots[j]]);
    runtime_.upload(order_of_rows(), order.data(), order.size() * sizeof(std::int32_t));
  }

  MatrixView<T> work_block(Size count) {
    const Size columns = count == 1 ? 1 : round_up(count, 8);
    if (norm_exponents_.size() < columns) {
      work_ = Buffer<T>(runtime_, w_.rows * columns, "right-hand sides in the working precision");
      norm_exponents_ = Buffer<std::int32_t>(runtime_, columns, "scales of the right-hand sides");
    }
    return {work_.data(), w_.rows, columns, columns, 1};
  }

  Backend& backend_;
  Runtime& runtime_;
  Size order_;
  WorkingKernels<T> kernels_;
  Buffer<T> storage_;
  MatrixView<T> w_;
  Buffer<std::int32_t> indices_;
  FactorPlan plan_;
  std::unique_ptr<Updates<T>> updates_;
  PanelReport report_;
  bool is_symmetric_ = false;
  Buffer<T> work_;
  Buffer<std::int32_t> norm_exponents_;
};

}  // namespace

std::unique_ptr<Factors> make_factors(Backend& backend, Size order, bool in_fp64) {
  if (in_fp64) return std::make_unique<WorkingFactors<double>>(backend, order);
  return std::make_unique<WorkingFactors<float>>(backend, order);
}

}  // namespace mxp::dense
