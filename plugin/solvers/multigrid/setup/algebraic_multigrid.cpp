#include "solvers/multigrid/setup/algebraic_multigrid.hpp"

#include <algorithm>

#include "solvers/multigrid/setup/sources.hpp"

namespace mxp::multigrid {
namespace {

/// A cycle that multiplies a random residual by more than this is unstable. A stable one gives less than 1 or so.
constexpr double most_first_reduction = 1.5;
/// If cycles alone converge faster than this, a slow solve has another cause.
constexpr double slow_convergence = 0.85;

/// Whether one factor of convergence is so much better than another that it is worth a second set-up.
bool is_clearly_better(double candidate, double current) {
  return current > 1 ? candidate < current : 1 - candidate > 1.5 * (1 - current);
}

}  // namespace

bool AlgebraicMultigrid::set_up(Problem problem, const std::function<int()>& pattern_number,
                                const AmgOptions& options) {
  release();
  problem.a = std::make_shared<ReentrantSource>(std::move(problem.a));
  problem_.emplace(std::move(problem));
  // It is put back only after a complete set-up, since a failed one leaves it half updated.
  std::unique_ptr<HierarchyBuilder> builder = std::move(builder_);
  problem_->a->read([&](const DistributedCsr&, const DistributedPlan&) {
    if (!builder || pattern_number() != pattern_number_ || options != options_) {
      pattern_number_ = pattern_number(), options_ = options;
      builder = std::make_unique<HierarchyBuilder>(options, Attempt::first, network_, lapack_, log_);
      formats_.clear();
    }
    std::unique_ptr<CyclePreconditioner> cycle = make_cycle(*builder);
    if (!cycle) return;
    next_ = next_attempt(options_, builder->finest(), builder->attempt());
    builder_ = std::move(builder);
    if (!(cycle->first_reduction() <= most_first_reduction) && !builder_->finest().traits.is_symmetric && has_more()) {
      if (std::unique_ptr<CyclePreconditioner> better = find_better(*cycle)) cycle = std::move(better);
    }
    cycle->set_alternatives(*this);
    cycle_ = std::move(cycle);
  });
  return cycle_ != nullptr;
}

/// Levels that have needed FP32 start with it, as long as they keep their coarse nodes.
std::unique_ptr<CyclePreconditioner> AlgebraicMultigrid::make_cycle(HierarchyBuilder& builder) {
  std::unique_ptr<CyclePreconditioner> cycle;
  problem_->a->read([&](const DistributedCsr&, const DistributedPlan&) {
    std::vector<Format> likely = std::exchange(formats_, {});
    std::optional<Hierarchy> hierarchy = builder.build(*problem_, likely);
    if (!hierarchy) return;
    if (!hierarchy->front().reuses_aggregates) likely.clear();
    log_(Phase::conversion, [&] {
      cycle =
          std::make_unique<CyclePreconditioner>(std::move(*hierarchy), problem_->storage, problem_->vectors, likely);
    });
    for (const Format format : cycle->formats()) formats_.push_back(format == Format::fp16 ? format : Format::fp32);
  });
  return cycle;
}

/// A few cycles of a smoother alone always look good, so it is tried only against a hierarchy that diverges.
std::unique_ptr<CyclePreconditioner> AlgebraicMultigrid::find_better(CyclePreconditioner& current) {
  std::unique_ptr<CyclePreconditioner> best;
  std::unique_ptr<HierarchyBuilder> best_builder;
  problem_->space.communicator.check_memory_collectively([&] {
    double factor = current.measure_convergence();
    Attempt attempt = std::exchange(next_, Attempt::none);
    for (; attempt != Attempt::none && factor > (attempt == Attempt::smoother_alone ? 1 : slow_convergence);
         attempt = next_attempt(options_, builder_->finest(), attempt)) {
      formats_.clear();
      auto builder = std::make_unique<HierarchyBuilder>(options_, attempt, network_, lapack_, log_);
      std::unique_ptr<CyclePreconditioner> candidate = make_cycle(*builder);
      const double own_factor = candidate ? candidate->measure_convergence() : factor;
      if (!is_clearly_better(own_factor, factor)) continue;
      factor = own_factor, best = std::move(candidate), best_builder = std::move(builder);
    }
    formats_.clear();
  });
  if (best) builder_ = std::move(best_builder);
  return best;
}

Report AlgebraicMultigrid::describe() const {
  const Hierarchy& levels = cycle_->hierarchy();
  const auto reused = std::ranges::count_if(levels, &Level::reuses_aggregates);
  const std::string set_up = reused == std::ssize(levels) ? "new values on the earlier coarse nodes"
                             : reused > 0                 ? text("new coarse nodes from level ", reused, " on")
                                                          : "new coarse nodes";
  Report report = cycle_->describe();
  report.add(builder_->choices());
  if (builder_->attempt() == Attempt::smoother_alone)
    report.say("no coarse levels, since the cycles with them diverged");
  report.say("set-up: ", set_up, ", Kokkos kernels");
  report.set("setup", reused == std::ssize(levels) ? "refreshed" : reused > 0 ? "partial" : "new");
  report.set("chosen_again", builder_->attempt() != Attempt::first);
  return report;
}

}  // namespace mxp::multigrid
