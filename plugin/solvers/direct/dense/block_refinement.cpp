#include "solvers/direct/dense/block_refinement.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/refinement/backward_errors.hpp"
#include "solvers/refinement/constants.hpp"
#include "solvers/refinement/controller.hpp"

namespace mxp::dense {
namespace {

constexpr int most_steps = 40;

/// One right-hand side under the controller. Whatever needs more than another classical step is left to the caller.
class Column {
 public:
  enum class Status { running, solved, unsolved };

  /// Norms are infinity norms of the equilibrated rows.
  Column(double rhs_norm, double order, bool has_better_factors)
      : criteria_{.of_tested = {rhs_norm, control::largest_relative_residual * rhs_norm},
                  .order_of_factors = order,
                  .max_iterations = most_steps},
        has_better_factors_(has_better_factors) {
    observe(0, rhs_norm, rhs_norm == 0 ? 0 : 1, 1);
  }

  Status status() const { return status_; }

  /// At the last step's rate; 0 if that is not known.
  double steps_to_go() const {
    if (status_ != Status::running || !(state_.contraction.value_or(1) < 1)) return 0;
    const double needed = control::backward_error_target(*criteria_.order_of_factors) / state_.predicted_backward_error;
    return std::min<double>(std::ceil(std::log(needed) / std::log(*state_.contraction)), most_steps);
  }

  void observe(int steps, double norm, double backward_error, double spread_of_magnitudes) {
    control::Observation seen{.iterations = steps,
                              .norm = norm,
                              .backward_error = backward_error,
                              .spread_of_magnitudes = spread_of_magnitudes,
                              .verdict = norm <= criteria_.of_tested.target ? Verdict::accept : Verdict::go_on,
                              .has_final_factors = !has_better_factors_};
    if (steps > 0) seen.inner = {.required_reduction = control::classical_reduction_before_single_columns};
    const control::Decision decision = control::decide(criteria_, state_, seen);
    state_ = decision.state;
    if (decision.action == control::Action::iterate) return;
    status_ =
        decision.action == control::Action::stop && is_solved(decision.outcome) ? Status::solved : Status::unsolved;
  }

 private:
  control::Criteria criteria_;
  bool has_better_factors_;
  control::State state_;
  Status status_ = Status::running;
};

/// Over the columns whose rate is known. Among many, the slowest step of any says little of the steps to come.
double median_steps_to_go(const std::vector<Column>& columns) {
  std::vector<double> steps;
  for (const Column& column : columns) {
    if (column.steps_to_go() > 0) steps.push_back(column.steps_to_go());
  }
  if (steps.empty()) return 0;
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

/// Rows whose sums differ by less than this are not worth a pass over the matrix to equilibrate.
bool has_even_rows(Range sums) { return sums.greatest <= 16 * sums.least; }

}  // namespace

BlockRecord refine_block(FactoredOperator& a, const BlockSolve& solve, bool has_better_factors,
                         MatrixView<const Scalar> b, MatrixView<Scalar> x, const IsTooSlow& is_too_slow) {
  const VectorSpace& space = a.space();
  Backend& backend = space.backend;
  const auto order = static_cast<double>(a.order());
  const std::vector<double> rhs_norms = column_norms(space, b);
  if (!std::ranges::all_of(rhs_norms, [](double norm) { return std::isfinite(norm); })) return {.is_finite = false};

  const Range row_sums = *a.row_sums();
  const Buffer<Scalar> row_weights = has_even_rows(row_sums) ? Buffer<Scalar>() : equilibrate_rows(space, a);
  const MatrixView<const Scalar> weights{row_weights.data(), b.rows, b.columns, 1, 0};
  std::vector<Column> columns;
  for (const double norm : column_norms(space, b, weights)) columns.emplace_back(norm, order, has_better_factors);

  BackwardErrors backward_errors(space, b.columns, order, row_sums.greatest);
  const Buffer<Scalar> storage(backend.runtime, b.rows * b.columns, "block of residuals");
  const MatrixView<Scalar> r{storage.data(), b.rows, b.columns, 1, b.rows};
  const auto multiplier = backend.products->make_multiplier(backend.runtime.stream());
  const auto find_magnitudes = [&](MatrixView<Scalar> to) { a.find_magnitudes(*multiplier, x, to); };
  const auto is_running = [](const Column& column) { return column.status() == Column::Status::running; };

  BlockRecord record;
  solve(b, x);
  for (record.steps = 1;; ++record.steps) {
    a.find_residuals(*multiplier, b, x, r);
    const std::vector<double> norms = column_norms(space, r, weights);
    const std::vector<double>& errors = backward_errors.measure(r, x, find_magnitudes);
    for (Size k = 0; k < b.columns; ++k) {
      if (is_running(columns[k])) columns[k].observe(record.steps, norms[k], errors[k], backward_errors.spread(k));
    }
    if (std::ranges::none_of(columns, is_running)) break;
    const double steps_to_go = median_steps_to_go(columns);
    if (steps_to_go > 0 && is_too_slow(record.steps, steps_to_go)) return {.is_abandoned = true};

    // The columns that have ended get no correction, so that each is still the one that the controller saw.
    for (Size k = 0; k < b.columns; ++k) {
      if (!is_running(columns[k])) backend.runtime.zero(r.data + k * r.rows, r.rows * sizeof(Scalar));
    }
    solve(r, r);
    backend.pieces->copy(r, x, {.adds = true});
  }

  const std::vector<double> residuals = column_norms(space, r);
  for (Size k = 0; k < b.columns; ++k) {
    if (columns[k].status() == Column::Status::unsolved) {
      record.unsolved.push_back(k);
    } else if (residuals[k] > 0) {
      record.relative_residual = std::max(record.relative_residual, std::sqrt(order) * residuals[k] / rhs_norms[k]);
    }
  }
  return record;
}

}  // namespace mxp::dense
