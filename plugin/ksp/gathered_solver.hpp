// A solve that the leaders of groups run for all ranks.
#pragma once

#include "ksp/configuration.hpp"
#include "petsc/gather/gathering.hpp"
#include "solvers/refinement/outer_iteration.hpp"

namespace mxp::ksp {

/// The leaders run a KSP of the same type on the gathered matrix. It applies a gathered PC in place, and calls on all
/// ranks for anything else of the user's. The functions are collective, except those that are const.
class GatheredSolver {
 public:
  /// What every rank learns of a solve.
  struct Result {
    SolveRecord record;
    Format format = Format::fp64;
    DeviceKind device = DeviceKind::cpu;
  };

  explicit GatheredSolver(KSP ksp);
  ~GatheredSolver();

  /// Whether the coming solve is gathered, as it is just if a plugin PC is. `plugin_pc` is null for any other PC.
  bool takes(const Configuration& given, petsc::PluginPc* plugin_pc);
  /// Solves after takes(), and sets the KSP's reason. False if the system did not fit, and the solve must start again.
  bool solve(const Configuration& given);
  /// The current iterate, during a solve.
  void build_solution(Vec solution);
  void reset();

  /// Null unless the last solve was gathered.
  const Result* result() const { return result_ ? &*result_ : nullptr; }
  /// Why a solve that is not gathered must stay off the GPU, or null.
  const char* shortage() const { return shortage_.empty() ? nullptr : shortage_.c_str(); }
  /// All of the report if there is a result, and otherwise an addition to it.
  const Report& describe() const { return report_; }

 private:
  class Leaders;

  Result run(const Configuration& given);

  KSP ksp_;
  petsc::Gathering own_gathering_;
  petsc::Gathering* gathering_ = nullptr;  ///< of the present solve: that or the PC's
  petsc::PluginPc* plugin_pc_ = nullptr;
  std::unique_ptr<Leaders> leaders_;
  std::optional<Result> result_;
  std::string shortage_;
  Report report_;
};

}  // namespace mxp::ksp
