#include "solvers/direct/dense/direct_solver.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "api/error.hpp"
#include "solvers/direct/dense/block_refinement.hpp"
#include "solvers/direct/dense/deflation.hpp"
#include "solvers/refinement/iterative_refinement.hpp"

namespace mxp::dense {
namespace {

/// Bounds the memory of a blocked refinement, and is enough for its products to run at their full rate. On several
/// ranks, each holds whole columns.
constexpr Size most_columns_on_one_rank = 512, most_columns_on_several = 128;
/// About what one right-hand side needs of GMRES, where classical steps are too slow.
constexpr int gmres_iterations = 10;

}  // namespace

DirectSolver::DirectSolver(RowLayout layout, Method method, const FactorOptions& options)
    : layout_(std::move(layout)),
      space_{layout_.backend(), layout_.communicator(), layout_.size()},
      factorization_(layout_, method, options),
      matrices_{{space_, factorization_, false}, {space_, factorization_, true}},
      inverses_{{space_, factorization_, false}, {space_, factorization_, true}} {}

Failure DirectSolver::solve(const Scalar* b, Scalar* x, bool transposed) {
  if (!factorization_.factors()) return factorization_.failure();
  factorization_.expect_steps();
  const SolveRecord record = refine(space_, matrix(transposed), inverse(transposed), b, x);
  last_solve_ = LastSolve{record.iterations};
  const double rhs_norm = space_.norms(b).two;
  if (is_solved(record.outcome)) {
    summarize(record.iterations, record.residual_norm == 0 ? 0 : record.residual_norm / rhs_norm);
    return Failure::none;
  }
  if (!std::isfinite(rhs_norm) || !factorization_.evidence().is_finite) return Failure::not_finite;
  if (!factorization_.factors()) return factorization_.failure();
  return factorization_.is_forced() ? Failure::stalled : Failure::singular;
}

void DirectSolver::summarize(int steps, double relative_residual) {
  last_block_ = {std::max(last_block_.steps, steps), std::max(last_block_.relative_residual, relative_residual)};
}

Failure DirectSolver::solve(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed) {
  last_block_ = {};
  if (b.columns == 1) return solve(b.data, x.data, transposed);
  const Size most_columns = columns_of_block(b.columns);
  Failure failure = Failure::none;
  for (Size first = 0; first < b.columns && failure == Failure::none; first += most_columns) {
    const Size left = b.columns - first, count = std::min(most_columns, left);
    if (first > 0 && factorization_.prefers_fp64(last_solve_->steps, left)) factorization_.move_to_fp64();
    failure = solve_block(b.block(0, first, b.rows, count), x.block(0, first, b.rows, count), transposed, left);
  }
  return failure;
}

/// Each block converts the factors again, so a large matrix takes wider ones, in up to half of the free memory.
Size DirectSolver::columns_of_block(Size wanted) const {
  if (layout_.network()) return most_columns_on_several;
  if (wanted <= most_columns_on_one_rank) return wanted;
  const Size bytes_per_column = 6 * layout_.order() * Size{sizeof(Scalar)};
  const Size affordable = static_cast<Size>(space_.backend.runtime.available_bytes() / 2) / bytes_per_column;
  return std::max(most_columns_on_one_rank, std::min(layout_.order() / 32, affordable));
}

/// `columns_left` counts this block and those that follow it.
Failure DirectSolver::solve_block(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed,
                                  Size columns_left) {
  const double share_of_later_blocks = 1 - static_cast<double>(b.columns) / static_cast<double>(columns_left);
  const auto is_too_slow = [&](int steps, double steps_to_go) {
    return factorization_.prefers_fp64(steps_to_go + share_of_later_blocks * steps, columns_left);
  };
  BlockRecord record;
  Size deflated = 0;
  for (bool starts_again = true; starts_again;) {
    if (!factorization_.factors()) return factorization_.failure();
    const std::optional<int> limit = factorization_.iteration_limit();
    const std::unique_ptr<Deflation> deflation = Deflation::try_to_make(factorization_, transposed, b.columns);
    deflated = deflation ? deflation->rank() : 0;
    const auto solve = [&](MatrixView<const Scalar> r, MatrixView<Scalar> d) {
      deflation ? deflation->solve(r, d) : factorization_.factors()->solve(r, d, transposed);
    };
    record = refine_block(matrix(transposed), solve, limit.has_value(), b, x, is_too_slow);
    if (!record.is_finite) return Failure::not_finite;
    if (record.is_abandoned) factorization_.move_to_fp64();
    starts_again = record.is_abandoned || (std::ssize(record.unsolved) * gmres_iterations > limit.value_or(INT32_MAX) &&
                                           factorization_.escalate());
  }

  factorization_.count_solve(record.steps, b.columns);
  summarize(record.steps, record.relative_residual);
  for (const Size k : record.unsolved) {
    const Failure failure = solve(b.data + k * b.column_stride, x.data + k * x.column_stride, transposed);
    if (failure != Failure::none) return failure;
  }
  last_solve_ = LastSolve{record.steps, b.columns, std::ssize(record.unsolved), deflated};
  return Failure::none;
}

Failure DirectSolver::probe() {
  if (!factorization_.factors()) return factorization_.failure();
  const std::vector<std::int32_t> rows = factorization_.factors()->exponents(true);
  const std::vector<std::int32_t> columns = factorization_.factors()->exponents(false);
  std::minstd_rand generator;
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Scalar> entries(layout_.order());
  for (Size i = 0; i < layout_.order(); ++i) entries[i] = std::ldexp(uniform(generator), -rows[i]);
  const Buffer<Scalar> b(space_.backend.runtime, layout_.own_part(entries), "probe"),
      x = space_.make_vector("probe's solution");

  // The equilibrated matrix and right-hand side have entries near 1, so a large solution is a large condition number.
  inverse(false).apply(b.data(), x.data());
  const MatrixView<const Scalar> whole = layout_.whole({x.data(), space_.size, 1, 1, space_.size});
  space_.backend.runtime.download(entries.data(), whole.data, entries.size() * sizeof(Scalar));
  bool is_suspect = factorization_.is_forced();
  for (Size i = 0; i < layout_.order(); ++i) {
    if (std::isinf(largest_part(entries[i])) && columns[i] > 512)
      return Failure::none;  // the probe's solution is out of range
    is_suspect |= !(std::ldexp(abs(entries[i]), -columns[i]) < 1e3);
  }
  const Failure failure = is_suspect ? solve(b.data(), x.data(), false) : Failure::none;
  last_solve_.reset();
  factorization_.forget_steps();
  return failure;
}

Report DirectSolver::describe() const {
  Report report = factorization_.describe();
  if (!last_solve_) return report;
  const auto [steps, columns, alone, deflated] = *last_solve_;
  report.say("last refinement inside the preconditioner: ", steps,
             columns > 1
                 ? text(" blocked steps on ", columns, " right-hand sides, of which ", alone, " then went on alone")
             : steps == 1 ? " iteration"
                          : " iterations");
  report.set("refinement.steps", steps);
  report.set("refinement.columns", columns);
  report.set("refinement.columns_alone", alone);
  if (deflated > 0) report.say("directions that were deflated in it: ", deflated);
  report.set("refinement.deflated", deflated);
  return report;
}

}  // namespace mxp::dense
