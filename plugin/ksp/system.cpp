#include "ksp/system.hpp"

#include <cmath>

namespace mxp::ksp {

System::System(const Configuration& configuration, Workspace& workspace, const History& history)
    : given_(configuration),
      workspace_(workspace),
      copies_(workspace.copies(given_.transposed)),
      side_(given_.options.krylov ? given_.options.krylov->side_for(given_.norm) : PcSide::right),
      callback_a_(workspace.space, workspace.relay, given_.amat, given_.transposed) {
  copies_.follow(given_.amat);
  if (!given_.obstacle) {
    entries_ = petsc::stored_entries_of(given_.amat);
    std::array totals{static_cast<double>(entries_), petsc::multiplies_by_blocks(given_.amat) ? 1.0 : 0.0};
    workspace.communicator.sum(totals);
    mean_entries_ = static_cast<Size>(totals[0]) / workspace.communicator.size();
    has_blocks_ = 2 * totals[1] > workspace.communicator.size();
  }
  find_preconditioner();
  find_null_space();
  given_.options.krylov ? build_krylov(history) : build_refinement(history);
}

void System::find_preconditioner() {
  switch (given_.path) {
    case PcPath::none: return;
    case PcPath::plugin: m_ = &given_.plugin_pc->preconditioner(given_.transposed); return;
    case PcPath::diagonal:
      read_diagonal();
      wrapped_m_ = std::make_unique<DiagonalPreconditioner>(workspace_.space, workspace_.diagonal.data());
      break;
    case PcPath::callback:
      wrapped_m_ = std::make_unique<petsc::CallbackPreconditioner>(workspace_.relay, given_.pc, given_.transposed);
      break;
  }
  m_ = wrapped_m_.get();
}

/// Applying the PC to ones gives its diagonal under every one of its options.
void System::read_diagonal() {
  if (!workspace_.communicator.any(given_.diagonal != workspace_.diagonal_stamp)) return;
  const VectorSpace& space = workspace_.space;
  Scalar* const diagonal = space.provide(workspace_.diagonal, "Jacobi diagonal");
  workspace_.relay.apply_to_ones(diagonal, [&](Vec ones, Vec out) { return PCApply(given_.pc, ones, out); });
  const Survey found = space.kernels().survey(space.size, 1, nullptr, diagonal);
  std::array<double, 3> faults{};
  faults[0] = found.least <= 0;
  faults[1] = found.greatest >= 0;
  faults[2] = std::isnan(found.squares) || !found.is_real;
  space.communicator.maximum(faults);
  workspace_.diagonal_is_definite = !(faults[0] > 0 && faults[1] > 0) && faults[2] == 0;
  workspace_.diagonal_stamp = given_.diagonal;
  workspace_.matrix.outdate_rounded();
  workspace_.transpose.outdate_rounded();
}

void System::find_null_space() {
  if (!given_.null_space) return;
  remove_null_space_ = [this](Scalar* x) { workspace_.relay.remove_null_space(given_.null_space, x); };

  if (given_.plugin_pc && given_.plugin_pc->is_factorization()) return;
  projected_m_ = std::make_unique<ProjectedPreconditioner>(workspace_.space, m_, remove_null_space_);
  // A ignores a small part of the null space, so it is enough to remove that from the corrections.
  const bool adds_little = given_.plugin_pc ? given_.plugin_pc->is_bounded() : given_.path != PcPath::callback;
  if (!adds_little || given_.norm != Norm::unpreconditioned) m_ = projected_m_.get();
}

void System::build_refinement(const History& history) {
  petsc::PluginPc* const factors =
      given_.plugin_pc && given_.plugin_pc->is_factorization() ? given_.plugin_pc : nullptr;
  const bool has_entries = factors && !petsc::has_replaced_product(given_.amat);
  Operator* factored = has_entries ? factors->factored_operator(given_.amat, given_.transposed) : nullptr;
  Operator& a = factored ? *factored : find_operator(history);
  define_problem(a, factors && given_.has_default_test && a.row_sums());
  if (factored && factors->has_one_triangle()) problem_->original = nullptr;
  if (!m_) {
    wrapped_m_ = std::make_unique<DiagonalPreconditioner>(workspace_.space, nullptr);
    m_ = wrapped_m_.get();
  }
  const Options& options = given_.options;
  precisions_ =
      make_refinement(workspace_.space, a, *m_,
                      {.kind = options.refinement, .restart = options.restart, .is_direct = factored != nullptr});
}

void System::build_krylov(const History& history) {
  const Options& options = given_.options;
  rounding_ = {options.format.value_or(Format::fp32), options.krylov->vectors, choose_fold()};
  if (given_.obstacle && options.format && rounding_.storage != Format::fp64) {
    throw Error(Error::Kind::unsupported, "-ksp_mxp_format ", name_of(rounding_.storage),
                " cannot run: ", given_.obstacle);
  }
  reason_for_fp64_ = reason_for_fp64(history);
  if (reason_for_fp64_) copies_.release_rounded();
  std::unique_ptr<WorkSystem> rounded = reason_for_fp64_ ? nullptr : round_operator();
  Operator& a = find_operator(history);
  define_problem(a, false);
  KrylovChoice choice{*options.krylov,
                      {.norm = given_.norm,
                       .restart = options.restart_length(),
                       .is_complex_symmetric = options.is_complex_symmetric()},
                      petsc::rows_of(given_.amat),
                      options.format.has_value()};
  if (reason_for_fp64_ && !obstacle_to_rounding(history) && rounds_at_restart(circumstances())) {
    choice.round_at_restart = [this] { return round_operator(); };
  }
  auto precisions = std::make_unique<KrylovPrecisions>(choice, workspace_.space, a, m_, std::move(rounded));
  krylov_ = precisions.get();
  precisions_ = std::move(precisions);
}

std::unique_ptr<WorkSystem> System::round_operator() {
  if (is_resident()) copies_.release_exact();  // MatMult() gives the few residuals
  copies_.convert(!is_resident(), rounding_, workspace_.diagonal.data());
  rounded_ = copies_.rounded(rounding_);
  reason_for_fp64_ = nullptr;
  return std::make_unique<WorkSystem>(workspace_.space, rounding_.work, rounded_->matrix(), rounded_->scaling(),
                                      rounding_.fold == Rounding::Fold::nothing ? m_ : nullptr, side_);
}

/// Null if a solve is to start on the rounded operator.
const char* System::reason_for_fp64(const History& history) const {
  if (const char* obstacle = obstacle_to_rounding(history)) return obstacle;
  return given_.options.weighs_cost() ? reason_not_to_round(circumstances(), history) : nullptr;
}

const char* System::obstacle_to_rounding(const History& history) const {
  const Options& options = given_.options;
  if (given_.obstacle) return given_.obstacle;
  if (options.format) return options.format == Format::fp64 ? "that format is forced" : nullptr;
  if (!options.krylov->keeps_krylov_space) return "the method would restart at each correction";
  if (m_ && m_->needs_fp64()) return "the preconditioner would amplify the rounding errors";
  return history.needs_fp64() ? "fp32 did not suit an earlier solve" : nullptr;
}

Circumstances System::circumstances() const {
  const Options& options = given_.options;
  const Size restart = options.krylov && options.krylov->restarts ? options.restart_length() : 0;
  return {.tuning = tuning_of(workspace_.space.backend.device.kind),
          .entries = mean_entries_,
          .basis_entries = 2 * restart * petsc::rows_of(given_.amat) / workspace_.communicator.size(),
          .has_blocks = has_blocks_,
          .pc = given_.path == PcPath::callback ? PcCost::callback
                : given_.path != PcPath::plugin ? PcCost::diagonal
                : m_->is_strong()               ? PcCost::strong
                                                : PcCost::weak,
          .has_pattern = copies_.has_pattern(),
          .has_rounded = copies_.rounded(rounding_) != nullptr};
}

Operator& System::find_operator(const History& history) {
  if (given_.obstacle) return callback_a_;
  if (!is_resident() || (!rounded_ && !given_.options.weighs_cost())) copies_.convert(true);
  return sparse_.emplace(workspace_.space, given_.amat, callback_a_, copies_,
                         rounded_ ? 0 : products_before_copy(circumstances(), history));
}

void System::define_problem(Operator& a, bool tests_backward_error) {
  problem_.emplace(Problem{.a = a,
                           .original = &a == &callback_a_ || !given_.reads_norms ? nullptr : &callback_a_,
                           .is_original_fast = is_resident(),
                           .norm = given_.norm,
                           .second = tests_backward_error     ? SecondCriterion::backward_error
                                     : given_.tests_two_norms ? SecondCriterion::preconditioned_norm
                                                              : SecondCriterion::none,
                           .m = projected_m_ ? projected_m_.get() : m_,
                           .remove_null_space = remove_null_space_});
}

/// Whether MatMult() works where the solver's vectors are.
bool System::is_resident() const {
  return !workspace_.space.backend.device.is_gpu || (petsc::lives_on_device(given_.amat) && given_.has_device_vectors);
}

Rounding::Fold System::choose_fold() const {
  if (given_.path != PcPath::diagonal || m_ == projected_m_.get()) return Rounding::Fold::nothing;
  if (!given_.options.krylov->is_symmetric) return side_ == PcSide::left ? Rounding::Fold::left : Rounding::Fold::right;
  return workspace_.diagonal_is_definite ? Rounding::Fold::both_sides : Rounding::Fold::nothing;
}

SolveRecord System::solve(ConvergenceTest& test, bool guess_is_zero) {
  is_as_built_ = false;
  if (krylov_) krylov_->start_solve();
  const SolveRecord record =
      workspace_.solver.solve(*problem_, *precisions_, test, workspace_.b.data(), workspace_.x.data(), guess_is_zero);
  is_as_built_ = record.escalations == 0 && record.norm_changes == 0 && !record.has_dropped_copy;
  return record;
}

/// A factorization lends its entries for one solve.
bool System::is_reusable(const History& history) const {
  if (!is_as_built_ || (given_.plugin_pc && given_.plugin_pc->is_factorization())) return false;
  return !krylov_ || !reason_for_fp64(history) == !reason_for_fp64_;
}

bool System::needs_fp64() const {
  if (!krylov_ || !krylov_->is_exact()) return false;
  return rounded_ || krylov_->is_too_ill_conditioned_to_round();
}

Format System::format() const { return is_rounded() ? rounding_.storage : Format::fp64; }

double System::flops(const SolveRecord& record) const {
  const auto size = static_cast<double>(workspace_.space.size);
  const double of_copy = 2.0 * static_cast<double>(entries_);  // MatMult() logs its own
  const double of_residual = sparse_ && sparse_->is_copy() ? of_copy : 0;
  const double corrections = record.corrections * (of_residual + 6 * size);
  const double application = given_.plugin_pc ? given_.plugin_pc->flops() : 0;
  if (!krylov_ || !krylov_->method())
    return corrections + record.iterations * application + (record.iterations - record.corrections) * of_residual;
  const KrylovMethod& method = *krylov_->method();
  const double product = is_rounded() ? of_copy : of_residual;
  return corrections +
         record.iterations * (method.flops_per_step() + method.products_per_step() * (product + application));
}

Report System::describe() const {
  Report report;
  report.say("iteration: ", report.quote(precisions_->describe()));
  const bool has_exact_copy = sparse_ && sparse_->is_copy();
  if (is_rounded()) {
    report.say("rounded operator: ", report.quote(rounded_->matrix().describe(), "rounded."));
  } else if (rounded_) {
    report.fall_back("the operator went from ", name_of(rounding_.storage), " to fp64 during the solve");
  } else if (krylov_ && !given_.obstacle) {
    report.fall_back("the operator is not rounded, since ", reason_for_fp64_);
  }
  const bool uses_matmult = sparse_ ? !has_exact_copy : &problem_->a == &callback_a_;
  if (has_exact_copy) {
    report.say("exact operator: ", report.quote(copies_.exact()->describe(), "exact."));
  } else if (is_rounded()) {
    report.say("exact operator: PETSc's MatMult()");
  } else if (uses_matmult) {
    report.fall_back("exact operator: PETSc's MatMult(), since ", given_.obstacle ? given_.obstacle
                                                                  : sparse_->lacks_memory()
                                                                      ? "a copy does not fit the memory"
                                                                      : "a copy would not pay yet");
  }
  report.set("format", name_of(format()));
  report.set("product", is_rounded() || !uses_matmult ? "plugin" : "petsc");
  report.set("conversions", copies_.conversions());

  using Names = std::pair<const char*, const char*>;
  constexpr Names folded{"folded", "diagonal, folded into the rounded operator"};
  constexpr Names paths[] = {{"none", "none"},
                             {"diagonal", "diagonal, on the back end"},
                             {"plugin", "the plugin's, on the back end"},
                             {"petsc", "PETSc's PCApply(), on fp64 vectors"}};
  const bool is_folded = is_rounded() && rounding_.fold != Rounding::Fold::nothing;
  const auto [value, words] = is_folded ? folded : paths[static_cast<int>(given_.path)];
  report.say("preconditioner: ", words);
  report.set("preconditioner", value);
  return report;
}

}  // namespace mxp::ksp
