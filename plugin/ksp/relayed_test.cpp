#include "ksp/relayed_test.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <array>

namespace mxp::ksp {

using petsc::call;

RelayedTest::RelayedTest(KSP users, KSP leaders, petsc::Group& group)
    : users_(users),
      leaders_(leaders),
      group_(group),
      monitors_(group, [this] { run_monitors(); }),
      test_(group, [this] { run_test(); }) {
  if (!leaders) return;
  call(KSPMonitorSet(leaders, monitor, this, nullptr));
  call(KSPSetApplicationContext(leaders, this));
}

void RelayedTest::start() {
  earlier_norms_ = static_cast<Size>(users_->res_hist_len);
  shared_norms_ = 0;
  // A program may have given monitors or a history to only some ranks.
  const Size room = users_->res_hist ? static_cast<Size>(users_->res_hist_max) - earlier_norms_ : 0;
  std::array<double, 2> wishes{static_cast<double>(room), users_->numbermonitors > 0 || users_->err_hist ? 1.0 : 0.0};
  petsc::MpiCommunicator(group_.all()).maximum(wishes);
  if (!leaders_) return;

  history_.resize(static_cast<std::size_t>(wishes[0]));
  leaders_->res_hist = history_.data();
  leaders_->res_hist_max = static_cast<decltype(leaders_->res_hist_max)>(history_.size());
  leaders_->res_hist_len = 0;
  leaders_->numbermonitors = wishes[1] > 0;

  const bool is_default = users_->converged == KSPConvergedDefault;
  leaders_->converged = is_default || users_->converged == KSPConvergedSkip ? users_->converged : test;
  if (is_default) {
    const auto& given = *static_cast<const KSPConvergedDefaultCtx*>(users_->cnvP);
    auto& own = *static_cast<KSPConvergedDefaultCtx*>(leaders_->cnvP);
    own.initialrtol = given.initialrtol;
    own.mininitialrtol = given.mininitialrtol;
    own.convmaxits = given.convmaxits;
  }
  leaders_->normtype = users_->normtype;
  leaders_->normtype_set = users_->normtype_set;
  leaders_->pc_side = users_->pc_side;
  leaders_->pc_side_set = users_->pc_side_set;
  copy_tolerances();
}

/// A monitor or a test may change these during the solve.
void RelayedTest::copy_tolerances() {
  if (!leaders_) return;
  leaders_->rtol = users_->rtol;
  leaders_->abstol = users_->abstol;
  leaders_->divtol = users_->divtol;
  leaders_->max_it = users_->max_it;
  leaders_->chknorm = users_->chknorm;
#if PETSC_VERSION_GE(3, 20, 0)
  leaders_->min_it = users_->min_it;
#endif
  leaders_->rnorm0 = users_->rnorm0;
  leaders_->ttol = users_->ttol;
  leaders_->reason = std::exchange(users_->reason, KSP_CONVERGED_ITERATING);
}

void RelayedTest::finish() { share_progress(); }

void RelayedTest::share_progress() {
  struct Progress {
    PetscInt iterations;
    PetscReal norm, first_norm, target;
    KSPConvergedReason reason;
    Size first_new, norms;
  } progress{};
  std::vector<PetscReal> norms;
  if (leaders_) {
    const auto count = static_cast<Size>(leaders_->res_hist_len);
    // The last norm that was shared may have been revised since, and the solve may have started again.
    const Size first_new = std::max<Size>(std::min(shared_norms_, count) - 1, 0);
    progress = {leaders_->its, leaders_->rnorm, leaders_->rnorm0, leaders_->ttol, leaders_->reason, first_new, count};
    norms.assign(history_.begin() + first_new, history_.begin() + count);
    shared_norms_ = count;
  }
  group_.share(progress);
  users_->its = progress.iterations;
  users_->rnorm = progress.norm;
  users_->rnorm0 = progress.first_norm;
  users_->ttol = progress.target;
  users_->reason = progress.reason;
  if (progress.norms == 0) return;

  group_.share(norms);
  const Size kept = std::min(earlier_norms_ + progress.first_new, static_cast<Size>(users_->res_hist_len));
  users_->res_hist_len = static_cast<decltype(users_->res_hist_len)>(kept);
  for (const PetscReal norm : norms) call(KSPLogResidualHistory(users_, norm));
}

PetscErrorCode RelayedTest::monitor(KSP, PetscInt, PetscReal, void* self) {
  return petsc::guarded([&] { static_cast<RelayedTest*>(self)->monitors_(); });
}

void RelayedTest::run_monitors() {
  share_progress();
  call(KSPLogErrorHistory(users_));
  call(KSPMonitor(users_, users_->its, users_->rnorm));
  copy_tolerances();
}

PetscErrorCode RelayedTest::test(KSP leaders, PetscInt, PetscReal, KSPConvergedReason* verdict, void*) {
  return petsc::guarded([&] {
    RelayedTest* self = nullptr;
    call(KSPGetApplicationContext(leaders, static_cast<void*>(&self)));
    self->test_();
    *verdict = self->verdict_;
  });
}

void RelayedTest::run_test() {
  share_progress();
  verdict_ = KSP_CONVERGED_ITERATING;
  call(users_->converged(users_, users_->its, users_->rnorm, &verdict_, users_->cnvP));
  copy_tolerances();
}

}  // namespace mxp::ksp
