#include "ksp/many_solves.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "pc/dense_factor.hpp"
#include "petsc/access/dense_access.hpp"
#include "petsc/access/product.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/callbacks/convergence_test.hpp"
#include "petsc/callbacks/operators.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/queries.hpp"
#include "petscmxp.h"
#include "solvers/refinement/backward_errors.hpp"

namespace mxp::ksp {
namespace {

using petsc::call;

/// Before 3.19 a blocked solve is never transposed, and the flag is that of the last KSPSolveTranspose().
bool is_transposed(KSP ksp) { return PETSC_VERSION_GE(3, 19, 0) && ksp->transpose_solve; }

/// Whether KSPSolve() does more around a solve than the blocked one would.
bool needs_single_solves(KSP ksp, Mat amat) {
  MatNullSpace null_space = nullptr, left_null_space = nullptr;
  call(MatGetNullSpace(amat, &null_space));
  call(MatGetTransposeNullSpace(amat, &left_null_space));
#if PETSC_VERSION_LT(3, 26, 0)
  if (ksp->dscale) return true;
#endif
  const petsc::KspConvergenceTest test(ksp);
  return null_space || left_null_space || !ksp->guess_zero || ksp->guess || ksp->presolve || ksp->postsolve ||
         !test.is_default() || test.needs_every_iterate();
}

/// A combination of the solutions, with weights under which no two differences are likely to cancel.
petsc::Owned<Vec> combine(Backend& backend, Mat x) {
  petsc::MpiCommunicator ranks(petsc::comm_of(x));
  const std::vector<Real> norms =
      column_norms({backend, ranks, petsc::local_rows_of(x)},
                   petsc::DenseAccess(backend, x, petsc::DenseAccess::Mode::read).entries());
  PetscInt first = 0, last = 0;
  petsc::Owned<Vec> weights, combination;
  call(MatCreateVecs(x, weights.out(), combination.out()));
  call(VecGetOwnershipRange(weights, &first, &last));
  PetscScalar* weight = nullptr;
  call(VecGetArrayWrite(weights, &weight));
  for (PetscInt k = first; k < last; ++k) weight[k - first] = (2 + std::sin(k)) / std::max(norms[k], 4 * DBL_MIN);
  call(VecRestoreArrayWrite(weights, &weight));
  call(MatMult(x, weights, combination));
  return combination;
}

/// Whether the user's MatMult() agrees with the entries that the blocked solve has used, on a combination of the
/// solutions.
bool is_confirmed(petsc::DenseFactor& factor, bool transposed, Mat x) {
  Backend& backend = factor.is_gathered() ? petsc::host_backend() : *factor.placement().backend;
  bool differs = false;
  factor.beside_factors(combine(backend, x), [&](Mat matrix, Vec combination) {
    if (factor.has_one_triangle()) return;
    dense::FactoredOperator& entries = *factor.factored_operator(matrix, transposed);
    const VectorSpace& space = entries.space();
    petsc::VecRelay relay(space.backend);
    relay.follow(combination);
    petsc::CallbackOperator original(space, relay, matrix, transposed);
    Buffer<Scalar> probe;
    petsc::copy_from(space.backend, combination, space.provide(probe, "combination of the solutions"));
    differs = do_products_differ(space, entries, original, probe.data());
  });
  return !petsc::MpiCommunicator(petsc::comm_of(x)).any(differs);
}

/// The factorization's blocked refinement, if it solves the KSP's own system. False if it does not apply, or if its
/// result is not sure to meet the tolerance.
bool solve_as_block(KSP ksp, Mat b, Mat x) {
  Mat amat = nullptr;
  call(KSPGetOperators(ksp, &amat, nullptr));
  call(PCSetUp(ksp->pc));
  auto* const factor = dynamic_cast<petsc::DenseFactor*>(petsc::any_plugin_pc_of(ksp->pc));
  const bool transposed = is_transposed(ksp);
  if (!factor || needs_single_solves(ksp, amat) || petsc::has_replaced_product(amat) ||
      !factor->solves_with(amat, transposed))
    return false;

  const dense::Failure failure = factor->solve(b, x, transposed);
  const dense::BlockSummary& summary = factor->last_block();
  if (failure == dense::Failure::none) {
    if (!(summary.relative_residual <= ksp->rtol && summary.steps <= ksp->max_it)) return false;
    if (!is_confirmed(*factor, transposed, x)) return false;
  }
  ksp->its = summary.steps;
  ksp->reason = failure == dense::Failure::none         ? KSP_CONVERGED_RTOL
                : failure == dense::Failure::not_finite ? KSP_DIVERGED_NANORINF
                                                        : KSP_DIVERGED_BREAKDOWN;
  return true;
}

PetscErrorCode solve_block(KSP ksp, Mat b, Mat x) {
  bool is_done = false;
  PetscCall(petsc::guarded_on_all(ksp, [&] { is_done = solve_as_block(ksp, b, x); }));
  if (is_done) return PETSC_SUCCESS;

  PetscInt columns = 0;
  KSPConvergedReason failure = KSP_CONVERGED_ITERATING;
  const auto solve = is_transposed(ksp) ? KSPSolveTranspose : KSPSolve;
  PetscCall(MatGetSize(b, nullptr, &columns));
  for (PetscInt k = 0; k < columns; ++k) {
    Vec rhs = nullptr, solution = nullptr;
    PetscCall(MatDenseGetColumnVecRead(b, k, &rhs));
    PetscCall(MatDenseGetColumnVec(x, k, &solution));
    PetscCall(solve(ksp, rhs, solution));
    PetscCall(MatDenseRestoreColumnVec(x, k, &solution));
    PetscCall(MatDenseRestoreColumnVecRead(b, k, &rhs));
    if (ksp->reason < 0) failure = ksp->reason;
  }
  if (failure < 0) ksp->reason = failure;
  return PETSC_SUCCESS;
}

}  // namespace

void offer_blocked_solves(KSP ksp) {
  const bool may_be_dense = petsc::has_type(ksp->pc, PCMXPLU, PCMXPCHOLESKY, PCLU, PCCHOLESKY);
  ksp->ops->matsolve = may_be_dense && !ksp->transpose.use_explicittranspose ? solve_block : nullptr;
}

}  // namespace mxp::ksp
