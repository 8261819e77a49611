#include "ksp/types.hpp"

#include <petsc/private/kspimpl.h>

#include "ksp/many_solves.hpp"
#include "ksp/solver.hpp"
#include "pc/stock_incomplete.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::ksp {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::object;

Solver& solver_of(KSP ksp) { return *static_cast<Solver*>(ksp->data); }

/// PETSc would raise its error at the first product, with the user's matrix already lost.
void refuse_to_overwrite_operator(PC pc) {
  Mat amat = nullptr, pmat = nullptr;
  PetscBool is_in_place = PETSC_FALSE;
  call(PCGetOperators(pc, &amat, &pmat));
  if (petsc::has_type(pc, PCLU, PCCHOLESKY, PCILU, PCICC, PCQR)) call(PCFactorGetUseInPlace(pc, &is_in_place));
  if (!is_in_place || amat != pmat) return;
  throw Error(Error::Kind::invalid, "-pc_factor_in_place would overwrite the operator, which the residuals need");
}

/// Runs before the PC's set-up.
PetscErrorCode set_up(KSP ksp) {
  return guarded([&] {
    PC pc = nullptr;
    call(KSPGetPC(ksp, &pc));
    refuse_to_overwrite_operator(pc);
    petsc::set_vectors_of_plugin_ksp(pc, solver_of(ksp).options.vectors());
    const Options& options = solver_of(ksp).options;
    call(PCSetErrorIfFailure(pc, ksp->errorifnotconverged));
    pc::adopt_incomplete_factors(pc, options.backend, options.format == Format::fp64 ? options.format : std::nullopt);
    if (!options.krylov) offer_blocked_solves(ksp);
  });
}

PetscErrorCode solve(KSP ksp) {
  return petsc::guarded_on_all(ksp, [&] {
    const petsc::Summarized summarized(object(ksp), petsc::Activity::solve);
    solver_of(ksp).solve();
  });
}

PetscErrorCode build_solution(KSP ksp, Vec given, Vec* built) {
  return guarded([&] {
    Vec solution = given ? given : ksp->vec_sol;
    solver_of(ksp).build_solution(solution);
    if (built) *built = solution;
  });
}

PetscErrorCode extreme_singular_values(KSP ksp, PetscReal* largest, PetscReal* smallest) {
  Solver& solver = solver_of(ksp);
  return petsc::guarded([&] {
    solver.spectrum().extreme_singular_values(solver.is_solving() ? ksp->its : std::numeric_limits<PetscInt>::max(),
                                              largest, smallest);
  });
}

PetscErrorCode eigenvalues(KSP ksp, PetscInt room, PetscReal* real, PetscReal* imaginary, PetscInt* count) {
  return petsc::guarded([&] { solver_of(ksp).spectrum().eigenvalues(room, real, imaginary, count); });
}

PetscErrorCode set_from_options(KSP ksp, petsc::OptionItems items) {
  return guarded([&] { solver_of(ksp).options.read(items); });
}

PetscErrorCode view(KSP ksp, PetscViewer viewer) {
  return guarded([&] { petsc::view_lines(viewer, solver_of(ksp).describe()); });
}

PetscErrorCode set_restart(KSP ksp, PetscInt restart) {
  return guarded([&] {
    if (restart < 1 || restart > Options::longest_restart) {
      throw Error(Error::Kind::invalid, "the restart must lie between 1 and ", Options::longest_restart);
    }
    solver_of(ksp).options.restart = static_cast<int>(restart);
  });
}

PetscErrorCode get_restart(KSP ksp, PetscInt* restart) {
  *restart = solver_of(ksp).options.restart_length();
  return PETSC_SUCCESS;
}

PetscErrorCode set_cg_type(KSP ksp, KSPCGType type) {
  solver_of(ksp).options.cg_type = type;
  return PETSC_SUCCESS;
}

PetscErrorCode reset(KSP ksp) {
  return guarded([&] { solver_of(ksp).reset(); });
}

PetscErrorCode destroy(KSP ksp) {
  return guarded([&] {
    if (ksp->pc) petsc::set_vectors_of_plugin_ksp(ksp->pc, std::nullopt);
    if (ksp->pc) pc::give_back_incomplete_factors(ksp->pc);
    petsc::withdraw_from_setters(object(ksp));
    petsc::offer_report(object(ksp), nullptr);
    delete static_cast<Solver*>(std::exchange(ksp->data, nullptr));
    call(PetscObjectComposeFunction(object(ksp), "KSPGMRESSetRestart_C", nullptr));
    call(PetscObjectComposeFunction(object(ksp), "KSPGMRESGetRestart_C", nullptr));
    call(PetscObjectComposeFunction(object(ksp), "KSPCGSetType_C", nullptr));
  });
}

/// The unpreconditioned norm comes first, since a converged reason speaks of that residual.
void declare_norms(KSP ksp, const KrylovType* krylov) {
  const auto support = [&](KSPNormType norm, PCSide side, PetscInt priority) {
    call(KSPSetSupportedNorm(ksp, norm, side, priority));
  };
  if (krylov && krylov->is_symmetric) {
    support(KSP_NORM_UNPRECONDITIONED, PC_LEFT, 3);
    support(KSP_NORM_PRECONDITIONED, PC_LEFT, 2);
    support(KSP_NORM_NATURAL, PC_LEFT, 2);
  } else {
    support(KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 4);
    support(krylov ? KSP_NORM_PRECONDITIONED : KSP_NORM_UNPRECONDITIONED, PC_LEFT, 3);
    support(KSP_NORM_NONE, PC_RIGHT, 1);
  }
  support(KSP_NORM_NONE, PC_LEFT, 1);
}

PetscErrorCode create(KSP ksp, const KrylovType* krylov) {
  return guarded([&] {
    ksp->data = new Solver(ksp, krylov);
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->buildresidual = KSPBuildResidualDefault;
    ksp->ops->setfromoptions = set_from_options;
    ksp->ops->view = view;
    ksp->ops->reset = reset;
    ksp->ops->destroy = destroy;
    if (krylov && krylov->estimates_spectrum) {
      ksp->ops->computeextremesingularvalues = extreme_singular_values;
      ksp->ops->computeeigenvalues = eigenvalues;
    }
    declare_norms(ksp, krylov);
    Options& options = solver_of(ksp).options;
    petsc::offer_to_setters(object(ksp), &options.backend, krylov ? &options.format : nullptr);
    petsc::offer_report(object(ksp), [](PetscObject it) { return solver_of(reinterpret_cast<KSP>(it)).describe(); });
    if (options.is_cg()) call(PetscObjectComposeFunction(object(ksp), "KSPCGSetType_C", set_cg_type));
    if (!options.has_restart()) return;
    call(PetscObjectComposeFunction(object(ksp), "KSPGMRESSetRestart_C", set_restart));
    call(PetscObjectComposeFunction(object(ksp), "KSPGMRESGetRestart_C", get_restart));
  });
}

template <std::size_t... rows>
void register_krylov_types(std::index_sequence<rows...>) {
  (call(KSPRegister(text("mxp", krylov_types[rows].native_name).c_str(),
                    [](KSP ksp) { return create(ksp, &krylov_types[rows]); })),
   ...);
}

}  // namespace

void register_types() {
  call(KSPRegister(KSPMXPIR, [](KSP ksp) { return create(ksp, nullptr); }));
  register_krylov_types(std::make_index_sequence<std::size(krylov_types)>());
}

}  // namespace mxp::ksp

PetscErrorCode KSPMxpGetSolveInfo(KSP ksp, KSPMxpSolveInfo* info) {
  using namespace mxp;
  return petsc::guarded([&] {
    if (!ksp || !info || ksp->ops->solve != ksp::solve || !ksp::solver_of(ksp).last_solve()) {
      throw Error(Error::Kind::invalid, "KSPMxpGetSolveInfo() needs one of the plugin's KSPs, after a solve");
    }
    const ksp::Solver& solver = ksp::solver_of(ksp);
    const SolveRecord& record = *solver.last_solve();
    *info = {.backend = name_of(solver.last_device()),
             .format = name_of(solver.last_format()),
             .corrections = record.corrections,
             .climbs = record.escalations,
             .residual_norm = record.residual_norm,
             .at_floor = record.outcome == Outcome::attainable_accuracy ? PETSC_TRUE : PETSC_FALSE};
  });
}
