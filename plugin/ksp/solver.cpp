#include "ksp/solver.hpp"

#include <petsc/private/kspimpl.h>

#include <cmath>

#include "petsc/access/product.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/callbacks/convergence_test.hpp"
#include "petsc/callbacks/pc_status.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::ksp {
namespace {

using petsc::call;
using petsc::has_type;

/// Brackets the use of a plugin PC, and sets a flag meanwhile.
class Running {
 public:
  Running(bool& flag, petsc::PluginPc* plugin_pc) : flag_(flag), plugin_pc_(plugin_pc) {
    if (plugin_pc_) plugin_pc_->begin_solve();
    flag_ = true;
  }
  Running(const Running&) = delete;
  ~Running() {
    flag_ = false;
    if (plugin_pc_) plugin_pc_->end_solve();
  }

 private:
  bool& flag_;
  petsc::PluginPc* plugin_pc_;
};

const char* reason_to_stay_on_host(const Configuration& given) {
  if (given.has_device_vectors) return nullptr;
  if (given.path == PcPath::callback) return petsc::against_gpu(given.amat, "the preconditioner works on host vectors");
  return petsc::against_gpu(given.amat, given.obstacle ? "the operator works on host vectors" : nullptr);
}

}  // namespace

void Solver::solve() {
  record_.reset();
  ksp_->reason = KSP_CONVERGED_ITERATING;  // KSPSolve() may have set it from a PC's failure with an earlier matrix
  petsc::refuse_diagonal_scaling(ksp_->pc);
  call(PCSetUp(ksp_->pc));
  call(PCSetUpOnBlocks(ksp_->pc));
  Mat amat = nullptr;
  call(KSPGetOperators(ksp_, &amat, nullptr));
  petsc::require_unfactored(amat);
  if (ksp_->calc_sings && options.krylov && options.krylov->estimates_spectrum) spectrum_ = {ksp_, options};
  notice_new_values(amat);
  petsc::PluginPc* plugin_pc = find_plugin_pc();
  const PcPath path = choose_pc_path(plugin_pc);
  const Configuration configuration(ksp_, options, path, path == PcPath::plugin ? plugin_pc : nullptr);
  if (gathered_.takes(configuration, plugin_pc)) {
    if (!solve_on_leaders(configuration)) solve();  // now on the CPU
    return;
  }

  petsc::KspConvergenceTest test(ksp_);
  const auto history_length = ksp_->res_hist_len;
  SolveRecord record = iterate(configuration, test);
  const bool has_struggled = !is_solved(record.outcome) || record.escalations > 0 || record.has_dropped_copy;
  if (has_struggled && system_->copies().has_changed_silently()) {
    expects_silent_changes_ = true;
    if (!is_solved(record.outcome)) {  // perhaps only because of the stale copy
      ksp_->res_hist_len = history_length;
      system_.reset();
      record = iterate(configuration, test);
    }
  } else if (is_solved(record.outcome) && system_->needs_fp64()) {
    history_.add_need_of_fp64();
  }
  history_.add_solve(record.iterations);

  record_ = record;
  petsc::copy_to(workspace_->space.backend, workspace_->x.data(), ksp_->vec_sol);
  ksp_->reason = test.reason_for(record.outcome);
  if (ksp_->reason == KSP_DIVERGED_PC_FAILED) call(petsc::flag_failure(ksp_->vec_sol));
}

bool Solver::solve_on_leaders(const Configuration& configuration) {
  system_.reset();
  workspace_.reset();
  const Running running(is_solving_, nullptr);
  if (gathered_.solve(configuration)) record_ = gathered_.result()->record;
  return record_.has_value();
}

SolveRecord Solver::iterate(const Configuration& configuration, ConvergenceTest& test) {
  const Running running(is_solving_, configuration.plugin_pc);
  find_system(configuration);
  Backend& backend = workspace_->space.backend;
  petsc::copy_from(backend, ksp_->vec_rhs, workspace_->b.data());
  if (!ksp_->guess_zero) petsc::copy_from(backend, ksp_->vec_sol, workspace_->x.data());
  const petsc::LoggedEvent event(petsc::Event::iterate);
  const SolveRecord record = system_->solve(test, ksp_->guess_zero);
  petsc::log_flops(backend, system_->flops(record));
  return record;
}

void Solver::notice_new_values(Mat amat) {
  const petsc::MatStamp stamp(amat);
  if (petsc::MpiCommunicator(petsc::comm_of(ksp_)).any(stamp != values_)) history_.add_new_values();
  values_ = stamp;
}

void Solver::find_system(const Configuration& configuration) {
  const bool is_pc_unchanged = !configuration.plugin_pc || configuration.plugin_pc->claim(this);
  const bool is_unchanged =
      system_ && is_pc_unchanged && system_->configuration() == configuration && system_->is_reusable(history_);
  has_reused_system_ = !petsc::MpiCommunicator(petsc::comm_of(ksp_)).any(!is_unchanged);
  if (!has_reused_system_) {
    system_.reset();
    find_workspace(configuration);
  }
  workspace_->relay.follow(ksp_->vec_rhs);

  // Without norms, no true residual would show that a copy is stale.
  if (expects_silent_changes_ || !configuration.reads_norms) {
    petsc::CompressedMat& copies = workspace_->copies(configuration.transposed);
    copies.follow(configuration.amat);
    if (copies.has_changed_silently()) system_.reset();
  }
  has_reused_system_ = system_ != nullptr;
  if (!system_) system_ = std::make_unique<System>(configuration, *workspace_, history_);
}

petsc::PluginPc* Solver::find_plugin_pc() {
  PC pc = ksp_->pc;
  petsc::PluginPc* plugin_pc = petsc::any_plugin_pc_of(pc);
  const bool is_stock_multigrid = options.cycles_stock_multigrid && has_type(pc, PCGAMG, PCMG);
  multigrid_obstacle_ = is_stock_multigrid ? reason_to_leave_cycle_to_petsc() : nullptr;
  if (!is_stock_multigrid || multigrid_obstacle_) {
    stock_multigrid_.reset();
  } else {
    if (!stock_multigrid_ || stock_multigrid_->pc() != pc)
      stock_multigrid_ = std::make_unique<petsc::PetscMultigrid>(pc);
    const bool is_exact = options.format == Format::fp64;
    stock_multigrid_->follow(options.backend, nullptr, is_exact ? options.format : std::nullopt, options.vectors());
    return ksp_->transpose_solve ? nullptr : stock_multigrid_.get();
  }
  if (!plugin_pc || (ksp_->transpose_solve && !plugin_pc->has_transpose())) return nullptr;
  return petsc::share_failure(pc) ? nullptr : plugin_pc;  // PCApply() then passes the failure on
}

const char* Solver::reason_to_leave_cycle_to_petsc() const {
  if (const char* obstacle = petsc::obstacle_to_cycling(ksp_->pc)) return obstacle;
  if (options.copying != Copying::automatic) return nullptr;
  if (!petsc::smooths_with_jacobi(ksp_->pc)) return "the plugin does not have its smoother";
  if (!history_.last_solve() || placement_.backend->device.is_gpu || !history_.has_seen_new_values()) return nullptr;
  const bool is_repaid = history_.expected_iterations() >= cpu_tuning.iterations_to_repay_values;
  return is_repaid ? nullptr : "the iterations are too few to repay a conversion";
}

PcPath Solver::choose_pc_path(petsc::PluginPc* plugin_pc) const {
  if (has_type(ksp_->pc, PCNONE)) return PcPath::none;
  if (has_type(ksp_->pc, PCJACOBI) || (plugin_pc && plugin_pc->is_diagonal())) return PcPath::diagonal;
  // Only refinement knows when a factorization should escalate. Under the other methods it refines inside PCApply().
  return plugin_pc && !(options.krylov && plugin_pc->is_factorization()) ? PcPath::plugin : PcPath::callback;
}

void Solver::find_workspace(const Configuration& configuration) {
  const char* const objection = gathered_.shortage() ? gathered_.shortage() : reason_to_stay_on_host(configuration);
  const petsc::Placement placement = configuration.plugin_pc
                                         ? configuration.plugin_pc->placement()
                                         : petsc::place(petsc::comm_of(ksp_), options.backend, objection);
  const PetscInt size = configuration.rhs_size;
  petsc::MpiCommunicator ranks(petsc::comm_of(ksp_));
  ranks.check_with_next_reduction([&] { configuration.require_one_layout(); });
  if (ranks.any(!workspace_ || placement.backend != placement_.backend || workspace_->space.size != size)) {
    workspace_.reset();
    std::unique_ptr<Workspace> fresh;
    ranks.check_collectively([&] { fresh = std::make_unique<Workspace>(*placement.backend, ksp_, size); });
    workspace_ = std::move(fresh);
  }
  placement_ = placement;
}

void Solver::build_solution(Vec solution) {
  if (is_solving_ && !workspace_) return gathered_.build_solution(solution);
  if (is_solving_) return petsc::copy_to(workspace_->space.backend, workspace_->solver.current_solution(), solution);
  call(VecCopy(ksp_->vec_sol, solution));
}

void Solver::reset() {
  gathered_.reset();
  system_.reset();
  workspace_.reset();
  stock_multigrid_.reset();
  history_ = {};
  record_.reset();
}

Report Solver::describe_stock_multigrid() const {
  Report report;
  if (multigrid_obstacle_) {
    report.fall_back("multigrid: cycled by PETSc, since ", multigrid_obstacle_);
    report.set("pc.cycled_by", "petsc");
  }
  if (stock_multigrid_ && !ksp_->transpose_solve) report.add(stock_multigrid_->describe(), "pc.");
  return report;
}

Report Solver::describe() const {
  Report report = gathered_.result() ? Report{} : placement_.describe();
  report.add(gathered_.describe());
  if (gathered_.result()) {
    report.add(describe_stock_multigrid());
    return report;
  }
  if (options.krylov) report.say("format: ", options.format ? text(name_of(*options.format), ", forced") : "auto");
  if (!record_) return report;
  report.add(system_->describe());
  report.set("reused", has_reused_system_);
  report.add(describe_stock_multigrid());
  report.say("last solve: ", record_->iterations, " iterations, ", record_->corrections, " fp64 corrections, ",
             record_->restarts, " restarts, ", record_->escalations, " escalations");
  report.set("iterations", record_->iterations);
  report.set("corrections", record_->corrections);
  report.set("restarts", record_->restarts);
  report.set("escalations", record_->escalations);
  report.set("norm_changes", record_->norm_changes);
  if (record_->norm_changes > 0) {
    report.fall_back(
        "the true and the preconditioned residual fell at different rates, so the iteration changed its norm");
  }
  report.set("copy_dropped", record_->has_dropped_copy);
  if (record_->has_dropped_copy) {
    report.fall_back("MatMult() differs from the entries that were read, so the iteration went on with MatMult()");
    report.set("product", "petsc");
  }
  if (!std::isnan(record_->residual_norm)) report.say("true residual norm: ", record_->residual_norm);
  const bool is_limited = record_->outcome == Outcome::attainable_accuracy;
  report.set("attainable_accuracy", is_limited);
  if (is_limited) report.fall_back("stopped at the accuracy attainable in fp64, which is above the tolerance");
  return report;
}

}  // namespace mxp::ksp
