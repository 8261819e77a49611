#include "solvers/multigrid/setup/builder.hpp"

#include <array>
#include <cmath>

#include "solvers/multigrid/setup/smoothers.hpp"
#include "solvers/multigrid/setup/sources.hpp"

namespace mxp::multigrid {
namespace {

/// The most entries that the coarse levels may have in all, over the finest level's. Each level may take half of what
/// is left. Diffusion on a grid needs less than 1.
constexpr double most_coarse_complexity = 5;
/// A rank may always form a coarse matrix with this many entries.
constexpr Size few_entries = 50'000;
/// The largest eigenvalue of D^-1 A for a diagonally dominant matrix, which stands in where none is estimated.
constexpr double eigenvalue_bound = 2;

/// A level is visited twice while all its visits have less than this share of the finest level's rows.
constexpr double most_share_if_unsmoothed = 0.3, most_share_if_elastic = 0.05, most_visits = 8;

double total_rows(const VectorSpace& space) { return space.communicator.sum_of(static_cast<double>(space.size)); }

/// From now on the level's matrix is D^-1 A.
void equilibrate(Level& level, const InverseDiagonal& diagonal) {
  level.space.communicator.check_collectively([&] { level.equilibration = level.space.make_vector("row scale"); });
  level.space.copy(diagonal.for_smoother(), level.equilibration->data());
  level.a = std::make_shared<ReentrantSource>(std::make_shared<RowScaledSource>(level.a, level.equilibration->data()));
}

/// In the formats that the cycle is likely to use, since it can then take over the copy.
double estimate_eigenvalue(Level& level, const Problem& problem, const std::vector<Format>& likely, std::size_t depth,
                           Preconditioner* relaxation = nullptr) {
  const Format storage = problem.storage.value_or(depth < likely.size() ? likely[depth] : Format::fp16);
  return level.estimate_largest_eigenvalue(storage, storage == Format::fp64 ? storage : problem.vectors, relaxation);
}

}  // namespace

std::optional<Hierarchy> HierarchyBuilder::build(const Problem& problem, const std::vector<Format>& likely) {
  Progress progress{problem, likely, {}, problem.near_null()};
  const std::pair shape{progress.near_null.node_size, progress.near_null.vectors};
  if (std::exchange(node_shape_, shape) != shape) structures_.clear();
  Hierarchy& hierarchy = progress.hierarchy;
  hierarchy.emplace_back(problem.space, problem.a);
  for (Outcome outcome = Outcome::coarsened; outcome != Outcome::last_level;) {
    const std::shared_ptr<SparseSource> a = hierarchy.back().a;
    a->read([&](const DistributedCsr& csr, const DistributedPlan& plan) { outcome = add_level(progress, csr, plan); });
    if (outcome == Outcome::not_finite) return std::nullopt;
  }
  choose_cycles(hierarchy);
  if (finest_.has_constraints && hierarchy.size() > 1)
    rescale_long_constraints(hierarchy, progress.long_constraints, network_);
  explain(progress);
  return std::move(hierarchy);
}

/// Finishes the last level so far, and starts the next if there is one.
HierarchyBuilder::Outcome HierarchyBuilder::add_level(Progress& progress, const DistributedCsr& csr,
                                                      const DistributedPlan& plan) {
  Level& level = progress.hierarchy.back();
  const std::size_t depth = progress.hierarchy.size() - 1;
  const InverseDiagonal::Request request{depth == 0, false, progress.problem.must_be_definite, progress.units.data()};
  const std::optional<InverseDiagonal> diagonal = InverseDiagonal::of(level, request);
  if (!diagonal) return Outcome::not_finite;
  const LevelFacts facts = survey(progress, csr, *diagonal);
  if (depth == 0 && facts.traits.has_scaled_rows && !facts.has_constraints && !level.equilibration) {
    equilibrate(level, *diagonal);
    return Outcome::equilibrated;
  }
  if (depth == 0) finest_ = facts, progress.long_constraints = diagonal->long_constraints();
  level.set_inverse_diagonal(diagonal->for_smoother());
  Method method = choose_method(options_, facts, attempt_);

  level.reuses_aggregates = depth < structures_.size();
  if (!level.reuses_aggregates) structures_.push_back({{level.space, network_, csr, plan, facts.node_size}});
  const bool is_coarsest = is_last(progress.hierarchy);
  double largest = eigenvalue_bound;
  if ((method.smoother == SmootherKind::chebyshev || method.transfer == Transfer::smoothed) &&
      !(is_coarsest && level.can_be_inverted())) {
    log_(Phase::conversion, [&] { largest = estimate_eigenvalue(level, progress.problem, progress.likely, depth); });
    if (!std::isfinite(largest)) return Outcome::not_finite;
  }

  std::optional<Coarsened> next;
  if (!is_coarsest) {
    const NodeLayout& nodes = structures_[depth].nodes;
    Buffer<Scalar> copy;
    const FineLevel fine{level.space,
                         network_,
                         nodes,
                         nodes.read(csr, copy),
                         progress.near_null,
                         diagonal->for_aggregation(),
                         diagonal->for_prolongator(),
                         largest,
                         facts.traits.is_symmetric,
                         facts.traits.conjugates};
    next = coarsen(progress, fine, facts, method, limit_entries(progress, csr));
  }
  if (!next && level.can_be_inverted()) {
    level.invert(lapack_, depth == 0);
  } else {
    if (!next) method.degree *= 2;  // the last level smooths only once
    set_smoothers(level, method, facts, request, largest, [&](Preconditioner* relaxation) {
      return estimate_eigenvalue(level, progress.problem, progress.likely, depth, relaxation);
    });
  }
  if (!next) return Outcome::last_level;

  level.interpolation = next->interpolation;
  level.restriction = next->restriction;
  progress.near_null = std::move(next->near_null);
  progress.units = std::move(next->units);
  progress.hierarchy.emplace_back(VectorSpace{level.space.backend, level.space.communicator, next->rows},
                                  std::make_shared<ReentrantSource>(next->a));
  return Outcome::coarsened;
}

/// Below a symmetric matrix nothing needs a new sample. Otherwise convection gains weight from level to level.
LevelFacts HierarchyBuilder::survey(const Progress& progress, const DistributedCsr& csr,
                                    const InverseDiagonal& diagonal) const {
  const NearNullSpace& near_null = progress.near_null;
  LevelFacts facts{.traits = finest_.traits,
                   .depth = static_cast<int>(progress.hierarchy.size()) - 1,
                   .node_size = near_null.node_size,
                   .is_scalar = near_null.node_size == 1 && near_null.vectors == 1 && !diagonal.has_constraints(),
                   .has_constant_near_null_space = near_null.is_constant,
                   .has_constraints = diagonal.has_constraints(),
                   .is_on_gpu = progress.problem.space.backend.device.is_gpu};
  if (facts.depth > 0 && (finest_.traits.is_symmetric || finest_.traits.is_convective)) return facts;

  const VectorSpace& space = progress.hierarchy.back().space;
  const RowSample own = space.backend.multigrid->sample_rows(csr, diagonal.for_aggregation());
  std::array sums{own.rows,     own.asymmetric,  own.hermitian_excess,        own.convective,
                  own.positive, own.column_sums, own.equilibrated_column_sums};
  space.communicator.sum(sums);
  const Traits sampled = Traits::of({sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6]});
  if (facts.depth == 0) {
    facts.traits = sampled;
  } else {
    facts.traits.is_convective = sampled.is_convective;
  }
  return facts;
}

bool HierarchyBuilder::is_last(const Hierarchy& hierarchy) const {
  const Level& level = hierarchy.back();
  return attempt_ == Attempt::smoother_alone || std::ssize(hierarchy) == options_.most_levels ||
         (total_rows(level.space) <= options_.coarse_size && level.can_be_inverted());
}

/// The limit on this rank's part of the next level, which keeps time and memory proportional to the finest level's.
Size HierarchyBuilder::limit_entries(Progress& progress, const DistributedCsr& csr) const {
  const auto own = static_cast<double>(csr.entries());
  const double all = progress.problem.space.communicator.sum_of(own);
  // Coarse nodes with more unknowns than the fine ones have larger blocks.
  const double block_growth = std::pow(std::max(1.0, 1.0 * node_shape_.second / node_shape_.first), 2);
  progress.entries_left = progress.hierarchy.size() == 1 ? most_coarse_complexity * block_growth * all
                                                         : std::max(progress.entries_left - all, 0.0);
  return few_entries + static_cast<Size>(progress.entries_left / 2 * own / std::max(all, 1.0));
}

/// If the coarse nodes are chosen anew, so are those of all coarser levels.
std::optional<Coarsened> HierarchyBuilder::coarsen(Progress& progress, const FineLevel& fine, const LevelFacts& facts,
                                                   const Method& method, Size most_entries) {
  Level& level = progress.hierarchy.back();
  std::optional<Coarsening>& coarsening = structures_[facts.depth].coarsening;
  log_(Phase::coarsening, [&] {
    level.reuses_aggregates = coarsening && coarsening->suits(fine, facts, method);
    if (level.reuses_aggregates) return;
    while (std::ssize(structures_) > facts.depth + 1) structures_.pop_back();
    coarsening.emplace(fine, facts, method);
  });
  std::optional<Coarsened> next = coarsening->coarsen(fine, most_entries, log_);
  if (!next) return next;
  level.coarsening = name_of(coarsening->transfer());
  progress.choices.push_back(
      text(describe_transfer(coarsening->transfer()), ", since ",
           coarsening->transfer() == method.transfer ? method.reason : "the next level would be too dense"));
  return next;
}

/// A second visit saves iterations below unsmoothed aggregates, and in thin elastic bodies. There it saves so few that
/// they do not repay the launches on a GPU.
void HierarchyBuilder::choose_cycles(Hierarchy& hierarchy) const {
  const double finest = total_rows(hierarchy.front().space);
  double visits = 1;
  for (std::size_t k = 0; k + 2 < hierarchy.size(); ++k) {
    const bool is_unsmoothed = hierarchy[k].coarsening == std::string_view(name_of(Transfer::unsmoothed));
    const double share = 2 * visits * total_rows(hierarchy[k + 1].space) / finest;
    const bool is_elastic = finest_.node_size > 1 && finest_.traits.is_symmetric && !finest_.is_on_gpu;
    const bool pays = visits < most_visits && share < (is_unsmoothed ? most_share_if_unsmoothed
                                                       : is_elastic  ? most_share_if_elastic
                                                                     : 0);
    const bool repeats = options_.cycle == CycleKind::w || (options_.cycle == CycleKind::automatic && pays);
    visits *= hierarchy[k].coarse_cycles = repeats ? 2 : 1;
  }
}

/// One line for each run of levels that were coarsened alike.
void HierarchyBuilder::explain(const Progress& progress) {
  choices_ = {};
  const bool is_equilibrated = progress.hierarchy.front().equilibration.has_value();
  if (is_equilibrated) choices_.say("rows divided by their diagonal entries, since they are scaled unevenly");
  choices_.set("equilibrated", is_equilibrated);
  choices_.set("symmetric", finest_.traits.is_symmetric);
  const std::vector<std::string>& choices = progress.choices;
  for (std::size_t first = 0, last = 0; first < choices.size(); first = ++last) {
    while (last + 1 < choices.size() && choices[last + 1] == choices[first]) ++last;
    choices_.say(last > first ? text("levels ", first, " to ", last) : text("level ", first), " coarsened by ",
                 choices[first]);
  }
}

}  // namespace mxp::multigrid
