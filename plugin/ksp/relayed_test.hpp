// The user's monitors, history and convergence test, for the KSP that the leaders run.
#pragma once

#include "petsc/gather/group.hpp"

namespace mxp::ksp {

/// Monitors and custom tests run on all ranks, on the user's KSP. Under PETSc's default test the leaders decide alone,
/// and the other ranks hear of the iterations at the end. The functions are collective.
class RelayedTest {
 public:
  /// `leaders` is null on the other ranks.
  RelayedTest(KSP users, KSP leaders, petsc::Group& group);

  /// Gives the leaders' KSP the user's settings.
  void start();
  /// Gives the user's KSP the outcome.
  void finish();

 private:
  static PetscErrorCode monitor(KSP leaders, PetscInt, PetscReal, void* self);
  static PetscErrorCode test(KSP leaders, PetscInt, PetscReal, KSPConvergedReason* verdict, void*);
  void run_monitors();
  void run_test();
  void share_progress();
  void copy_tolerances();

  KSP users_, leaders_;
  petsc::Group& group_;
  petsc::Group::Task monitors_, test_;
  KSPConvergedReason verdict_ = KSP_CONVERGED_ITERATING;
  std::vector<PetscReal> history_;  ///< the leaders' residual history
  Size earlier_norms_ = 0;          ///< in the user's history, from earlier solves
  Size shared_norms_ = 0;           ///< of history_
};

}  // namespace mxp::ksp
