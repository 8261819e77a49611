#include "ksp/gathered_solver.hpp"

#include <petsc/private/kspimpl.h>

#include "ksp/relayed_test.hpp"
#include "ksp/solver.hpp"
#include "petsc/callbacks/pc_status.hpp"
#include "petsc/gather/matrix.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::ksp {
namespace {

using petsc::call;
using petsc::GatheredRelay;
using petsc::object;
using petsc::Owned;

/// Tells the leaders' KSP that the user's PC is diagonal. The KSP then applies it once, to read the diagonal.
class RelayedDiagonal final : public petsc::PluginPc {
 public:
  bool is_diagonal() const override { return true; }
  const petsc::Placement& placement() const override { throw std::logic_error("a diagonal PC has no placement"); }
  Preconditioner& preconditioner(bool) override { throw std::logic_error("a diagonal PC is read, not applied"); }
};

/// The user's operator and PC as the leaders see them.
struct GatheredSystem {
  GatheredSystem(KSP ksp, std::shared_ptr<petsc::GatheredMat> gathered)
      : matrix(std::move(gathered)),
        pc(matrix->rows(), matrix->vectors(), GatheredRelay::Reads::in,
           [ksp](Vec r, Vec z) { return PCApply(ksp->pc, r, z); }),
        transposed_pc(matrix->rows(), matrix->vectors(), GatheredRelay::Reads::in,
                      [ksp](Vec r, Vec z) { return PCApplyTranspose(ksp->pc, r, z); }) {}

  std::shared_ptr<petsc::GatheredMat> matrix;
  GatheredRelay pc, transposed_pc;
};

template <GatheredRelay GatheredSystem::*Relay>
PetscErrorCode apply_users_pc(PC shell, Vec r, Vec z) {
  GatheredSystem* system = nullptr;
  PetscCall(PCShellGetContext(shell, static_cast<void*>(&system)));
  return petsc::guarded([&] { (system->*Relay)(r, z); });
}

Owned<KSP> make_leaders_ksp(KSP users, const petsc::Group& group) {
  Owned<KSP> ksp;
  if (!group.is_leader()) return ksp;
  call(KSPCreate(group.leaders(), ksp.out()));
  call(KSPSetType(ksp, object(users)->type_name));
  return ksp;
}

void replace(Vec& field, const Owned<Vec>& vector) {
  call(VecDestroy(&field));
  call(PetscObjectReference(object(field = vector)));
}

}  // namespace

/// The leaders' KSP, which is null on the other ranks, and its ties to the user's.
class GatheredSolver::Leaders {
 public:
  Leaders(KSP users, std::shared_ptr<petsc::Group> ranks)
      : group(std::move(ranks)), ksp(make_leaders_ksp(users, *group)), test(users, ksp, *group), users_(users) {}

  void follow_matrix(Mat amat, Backend& backend) {
    std::shared_ptr<petsc::GatheredMat> gathered = petsc::GatheredMat::of(amat, group, backend);
    if (!system || system->matrix != gathered) {
      system.emplace(users_, std::move(gathered));
      if (ksp) make_vectors();
    }
    system->matrix->vectors().follow(users_->vec_rhs);
    system->matrix->follow();
  }

  /// These two are for leaders alone.
  void follow_settings(const Configuration& given, petsc::PluginPc* plugin_pc);
  Solver& solver() const { return *static_cast<Solver*>(static_cast<KSP>(ksp)->data); }

  std::shared_ptr<petsc::Group> group;
  Owned<KSP> ksp;
  RelayedTest test;
  std::optional<GatheredSystem> system;

 private:
  void make_vectors() {
    const petsc::GatheredLayout& rows = system->matrix->rows();
    KSP own = ksp;
    const bool has_new_layout = !layout_ || *layout_ != rows.owners();
    if (has_new_layout) call(KSPReset(own));
    layout_ = rows.owners();
    replace(own->vec_rhs, rows.make_vector());
    replace(own->vec_sol, rows.make_vector());
    pmat_ = petsc::make_resident_matrix(rows.backend(), group->leaders(), rows.size(), rows.size());
  }

  KSP users_;
  std::optional<Partition> layout_;
  Owned<Mat> pmat_;  ///< has no entries; its state tells the KSP when a diagonal PC has changed
  DiagonalStamp diagonal_stamp_;
  RelayedDiagonal diagonal_;
};

void GatheredSolver::Leaders::follow_settings(const Configuration& given, petsc::PluginPc* plugin_pc) {
  KSP own = ksp;
  own->guess_zero = users_->guess_zero;
  own->transpose_solve = users_->transpose_solve;
  Options& options = solver().options = given.options;
  options.backend.gather = petsc::GatherChoice::never;
  options.backend.choice =
      system->matrix->rows().backend().device.is_gpu ? petsc::BackendChoice::cuda : petsc::BackendChoice::host;

  if (std::exchange(diagonal_stamp_, given.diagonal) != given.diagonal)
    call(PetscObjectStateIncrease(object<Mat>(pmat_)));
  call(KSPSetOperators(own, system->matrix->on_leader(), pmat_));
  PC pc = own->pc;
  call(PCSetType(pc, given.path == PcPath::none ? PCNONE : PCSHELL));
  call(PCShellSetContext(pc, &*system));
  call(PCShellSetApply(pc, apply_users_pc<&GatheredSystem::pc>));
  call(PCShellSetApplyTranspose(pc, apply_users_pc<&GatheredSystem::transposed_pc>));
  petsc::lend_plugin_pc(pc, given.path == PcPath::diagonal ? &diagonal_ : plugin_pc);
}

GatheredSolver::GatheredSolver(KSP ksp) : ksp_(ksp) {}
GatheredSolver::~GatheredSolver() = default;

bool GatheredSolver::takes(const Configuration& given, petsc::PluginPc* plugin_pc) {
  result_.reset();
  plugin_pc_ = plugin_pc;
  if (!plugin_pc) {
    const char* const host_vectors = given.path == PcPath::callback ? "the preconditioner works on host vectors"
                                     : given.obstacle               ? "the operator works on host vectors"
                                                                    : nullptr;
    own_gathering_.choose(given.amat, given.options.backend,
                          {.against_gpu = petsc::against_gathering(given.amat, host_vectors)});
  }
  const bool is_leaders_own = plugin_pc && petsc::has_type(ksp_->pc, PCSHELL);
  gathering_ = is_leaders_own ? nullptr : plugin_pc ? plugin_pc->gathering() : &own_gathering_;
  shortage_ = gathering_ && gathering_->shortage() ? gathering_->shortage() : "";
  report_ = gathering_ ? gathering_->notes() : Report{};
  const bool is_gathered = gathering_ && gathering_->is_active();
  if (leaders_ && !(is_gathered && leaders_->group == gathering_->group())) leaders_.reset();
  return is_gathered;
}

bool GatheredSolver::solve(const Configuration& given) {
  const auto earlier_norms = ksp_->res_hist_len;
  try {
    Result result = run(given);
    // With a stale copy, the true residuals disagree with the iteration.
    const bool has_failed = !is_solved(result.record.outcome);
    const bool has_struggled = has_failed || result.record.escalations > 0 || result.record.has_dropped_copy;
    if (has_struggled && leaders_->system->matrix->has_changed_silently() && has_failed) {
      ksp_->res_hist_len = earlier_norms;
      result = run(given);
    }
    leaders_->system->matrix->rows().scatter(leaders_->ksp ? static_cast<KSP>(leaders_->ksp)->vec_sol : nullptr,
                                             ksp_->vec_sol);
    result_ = result;
  } catch (const Error& error) {
    leaders_.reset();
    ksp_->res_hist_len = earlier_norms;
    if (!gathering_->move_to_cpu(error)) throw;
    return false;
  }
  if (ksp_->reason == KSP_DIVERGED_NANORINF && petsc::share_failure(ksp_->pc)) ksp_->reason = KSP_DIVERGED_PC_FAILED;
  if (ksp_->reason == KSP_DIVERGED_PC_FAILED) call(petsc::flag_failure(ksp_->vec_sol));
  return true;
}

GatheredSolver::Result GatheredSolver::run(const Configuration& given) {
  petsc::Group& group = *gathering_->group();
  group.check([&] { given.require_one_layout(); });
  if (!leaders_) leaders_ = std::make_unique<Leaders>(ksp_, gathering_->group());
  leaders_->follow_matrix(given.amat, *gathering_->placement().backend);
  if (!given.reads_norms) leaders_->system->matrix->has_changed_silently();  // no true residual would show it
  const petsc::GatheredLayout& rows = leaders_->system->matrix->rows();
  KSP own = leaders_->ksp;
  rows.gather(ksp_->vec_rhs, own ? own->vec_rhs : nullptr);
  if (!ksp_->guess_zero) rows.gather(ksp_->vec_sol, own ? own->vec_sol : nullptr);

  ksp_->reason = KSP_CONVERGED_ITERATING;
  leaders_->test.start();
  Result result;
  Report report;
  group.lead([&] {
    leaders_->follow_settings(given, plugin_pc_);
    Solver& solver = leaders_->solver();
    solver.solve();
    result = {*solver.last_solve(), solver.last_format(), rows.backend().device.kind};
    report = solver.describe();
    report.lines.erase(report.lines.begin());  // the placement, which the gathering explains better
  });
  leaders_->test.finish();
  group.share(result);
  group.share(report);
  report_ = gathering_->describe_placement({});
  report_.add(report);
  if (plugin_pc_) gathering_->share_report();
  return result;
}

void GatheredSolver::build_solution(Vec solution) {
  const petsc::GatheredLayout& rows = leaders_->system->matrix->rows();
  Owned<Vec> whole;
  leaders_->group->lead([&] {
    whole = rows.make_vector();
    leaders_->solver().build_solution(whole);
  });
  rows.scatter(whole, solution);
}

void GatheredSolver::reset() {
  leaders_.reset();
  own_gathering_.reset();
  result_.reset();
  report_ = {};
}

}  // namespace mxp::ksp
