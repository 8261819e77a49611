#include "solvers/direct/sparse/solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/tuning.hpp"
#include "solvers/refinement/constants.hpp"
#include "solvers/refinement/iterative_refinement.hpp"

namespace mxp::multifrontal {
namespace {

/// A solve with FP64 factors that has this componentwise backward error is not refined. Other sparse direct solvers
/// leave about as much, and refine only on request.
constexpr Real unrefined_backward_error = 32 * control::u;

/// FP64 factors that give so many accurate solutions in a row, and then one for a random vector, are stable. Their
/// solves are then no longer checked, which would take a third of their time.
constexpr int solves_before_trust = 4;

// Costs are in the time that it takes to read a byte.
constexpr double cost_of_assembled_entry = 24, cost_of_matrix_entry = 16, cost_of_row = 150;

}  // namespace

class Solver::Inverse final : public Preconditioner {
 public:
  Inverse(Solver& solver, bool transposed)
      : solver_(solver), factorization_(solver.factorization_), transposed_(transposed) {}

  void apply(const Scalar* r, Scalar* z) override {
    Factors* const factors = factorization_.factors();
    if (!factors) return solver_.space_.kernels().map(solver_.space_.size, HUGE_VAL, Function::one, r, z);
    factors->solve(r, z, transposed_);
    ++solver_.applications_;
    solver_.solve_flops_ +=
        4.0 * static_cast<double>(factors->layout().schedule.factor_entries) / factors->layout().sides;
  }
  bool escalate() override { return factorization_.escalate(); }
  std::optional<int> iteration_limit() const override {
    if (factorization_.is_in_fp64() || factorization_.is_forced() || !factorization_.factors()) return std::nullopt;
    return static_cast<int>(
        std::clamp(solver_.cost_of_fp64_factors() / solver_.cost_of_solve(Format::fp32), 15.0, 100.0));
  }

 private:
  Solver& solver_;
  Factorization& factorization_;
  bool transposed_;
};

Solver::Solver(Backend& backend, Size order, dense::Method method, const dense::FactorOptions& options,
               Ordering ordering)
    : space_{backend, one_rank_, order},
      factorization_(space_, method, options, std::move(ordering)),
      operators_{{factorization_.matrix(), false}, {factorization_.matrix(), true}} {}

Failure Solver::factor() {
  for (ScaledOperator& it : operators_) it.forget();
  applications_ = 0;
  refinement_cost_ = 0;
  accurate_solves_ = {};
  return factorization_.factor(std::exchange(prefers_fp64_, false));
}

Failure Solver::solve(const Scalar* b, Scalar* x, bool transposed) {
  if (prefers_fp64_ && factorization_.factors() && !factorization_.is_in_fp64() && !factorization_.move_to_fp64()) {
    refinement_cost_ = -HUGE_VAL;  // it is not tried again for this matrix
  }
  if (!factorization_.factors()) return factorization_.failure();
  if (!std::isfinite(largest_of(space_, b))) return Failure::not_finite;

  applications_ = 0;
  Inverse inverse(*this, transposed);
  bool is_done = false;
  if (factorization_.is_in_fp64() && factorization_.pivots().replaced == 0) {
    inverse.apply(b, x);
    int& accurate = accurate_solves_[transposed];
    is_done =
        (accurate >= solves_before_trust && std::isfinite(largest_of(space_, x))) || is_accurate(b, x, transposed);
    if (!is_done) {
      accurate = 0;
    } else if (accurate < solves_before_trust && ++accurate == solves_before_trust && !passes_probe(transposed)) {
      accurate = std::numeric_limits<int>::min();
    }
    if (!is_done) {
      inverse.apply(residual_.data(), residual_.data());
      space_.kernels().combine(space_.size, x, 1, nullptr, residual_.data(), x);
      is_done = is_accurate(b, x, transposed);
    }
  }
  if (!is_done) accurate_solves_ = {};  // the factors may change
  is_done = is_done || is_solved(refine(space_, operators_[transposed], inverse, b, x).outcome);
  if (!factorization_.factors()) return factorization_.failure();
  if (!is_done) return factorization_.is_in_fp64() ? Failure::singular : Failure::stalled;
  weigh_refinement();
  return Failure::none;
}

/// Leaves the residual in its vector.
bool Solver::is_accurate(const Scalar* b, const Scalar* x, bool transposed) {
  Scalar *const r = space_.provide(residual_, "residual"), *const weights = space_.provide(weights_, "weights");
  operators_[transposed].apply_with_magnitudes(x, r, weights);
  space_.kernels().combine(space_.size, b, -1, nullptr, r, r);
  space_.kernels().map(space_.size, 1, Function::bounded_reciprocal, weights, weights);
  return largest_of(space_, r, weights) <= unrefined_backward_error &&
         largest_of(space_, r) <= control::largest_relative_residual * largest_of(space_, b);
}

/// Random entries, each of the size of its row.
Buffer<Scalar> Solver::make_probe(bool transposed) {
  Buffer<Scalar> b = space_.make_vector("probe");
  Scalar* const noise = space_.provide(residual_, "residual");
  space_.fill_with_noise(noise);
  space_.kernels().map(space_.size, 1, Function::reciprocal, factorization_.matrix().scales(!transposed), b.data());
  space_.kernels().combine(space_.size, nullptr, 1, noise, b.data(), b.data());
  return b;
}

bool Solver::passes_probe(bool transposed) {
  const Buffer<Scalar> b = make_probe(transposed), x = space_.make_vector("probe's solution");
  factorization_.factors()->solve(b.data(), x.data(), transposed);
  return is_accurate(b.data(), x.data(), transposed);
}

bool Solver::is_singular() {
  if (!factorization_.factors() || factorization_.pivots().replaced == 0) return false;
  const Buffer<Scalar> b = make_probe(false), x = space_.make_vector("probe's solution");
  return solve(b.data(), x.data(), false) != Failure::none && factorization_.pivots().zeros > 0;
}

double Solver::cost_of_solve(Format precision) const {
  const FactorLayout& layout = factorization_.factors()->layout();
  const auto read = static_cast<double>(2 * layout.schedule.factor_entries * entry_bytes(precision)) / layout.sides;
  return read + cost_of_matrix_entry * static_cast<double>(factorization_.matrix().stored_entries()) +
         cost_of_row * static_cast<double>(space_.size);
}

double Solver::cost_of_fp64_factors() const {
  const Device& device = space_.backend.device;
  const Tuning::Rates& rates = tuning_of(device.kind).flops_per_byte;
  const Schedule& schedule = factorization_.factors()->layout().schedule;
  return flops_per_operation * schedule.flops / (device.features.fast_fp64 ? rates.fast_fp64 : rates.fp64) +
         cost_of_assembled_entry * static_cast<double>(schedule.factor_entries + schedule.update_entries);
}

/// Nobody knows how many solves are to come. Changing when refinement has cost as much as FP64 factors do is never
/// worse than twice the best choice. The next matrix is expected to have as many solves as this one.
void Solver::weigh_refinement() {
  if (!factorization_.is_in_fp64()) low_applications_ = applications_;
  refinement_cost_ += low_applications_ * cost_of_solve(Format::fp32) - cost_of_solve(Format::fp64);
  prefers_fp64_ = refinement_cost_ > cost_of_fp64_factors();
}

Report Solver::describe() const {
  Report report = factorization_.describe();
  if (applications_ == 0) return report;
  report.say("last solve: ", applications_, applications_ == 1 ? " application" : " applications", " of the factors");
  report.set("refinement.steps", applications_);
  return report;
}

}  // namespace mxp::multifrontal
