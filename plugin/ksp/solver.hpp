// The state of one of the plugin's KSPs, and the steps of a solve.
#pragma once

#include "ksp/gathered_solver.hpp"
#include "ksp/spectrum.hpp"
#include "ksp/system.hpp"
#include "petsc/callbacks/multigrid.hpp"

namespace mxp::ksp {

class Solver {
 public:
  Solver(KSP ksp, const KrylovType* krylov) : options{.krylov = krylov}, ksp_(ksp), gathered_(ksp) {}

  /// KSPSetUp() is not repeated for every change of the operators, so all set-up happens here.
  void solve();
  /// The current iterate during a solve, and the solution otherwise.
  void build_solution(Vec solution);
  void reset();
  Report describe() const;

  DeviceKind last_device() const {
    return gathered_.result() ? gathered_.result()->device : placement_.backend->device.kind;
  }
  const std::optional<SolveRecord>& last_solve() const { return record_; }
  Spectrum& spectrum() { return spectrum_; }
  bool is_solving() const { return is_solving_; }
  Format last_format() const { return gathered_.result() ? gathered_.result()->format : system_->format(); }

  Options options;

 private:
  void notice_new_values(Mat amat);
  petsc::PluginPc* find_plugin_pc();
  const char* reason_to_leave_cycle_to_petsc() const;
  PcPath choose_pc_path(petsc::PluginPc* plugin_pc) const;
  bool solve_on_leaders(const Configuration& configuration);
  Report describe_stock_multigrid() const;
  void find_system(const Configuration& configuration);
  void find_workspace(const Configuration& configuration);
  SolveRecord iterate(const Configuration& configuration, ConvergenceTest& test);

  KSP ksp_;
  petsc::Placement placement_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<petsc::PetscMultigrid> stock_multigrid_;
  std::unique_ptr<System> system_;
  GatheredSolver gathered_;
  bool has_reused_system_ = false;
  History history_;
  petsc::MatStamp values_;  ///< of the operator, at the last solve
  /// The application has changed entries without raising the matrix's state, so each solve looks for that.
  bool expects_silent_changes_ = false;
  const char* multigrid_obstacle_ = nullptr;
  bool is_solving_ = false;
  std::optional<SolveRecord> record_;
  Spectrum spectrum_;
};

}  // namespace mxp::ksp
