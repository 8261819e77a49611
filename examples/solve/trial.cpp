#include "solve/trial.hpp"

#include <algorithm>
#include <memory>

namespace mxp::tool {
namespace {

constexpr double default_tolerance = 1e-10;
/// Enough to reach a restart of GMRES, and so to load all of its kernels.
constexpr PetscInt warm_up_iterations = 32;

/// In the layout that the options ask for, as a program that is written for ScaLAPACK would have assembled it.
Owned<Mat> for_scalapack(Mat dense) {
  Owned<Mat> block_cyclic;
  PetscInt n = 0;
  call(MatGetSize(dense, &n, nullptr));
  call(MatCreate(PETSC_COMM_WORLD, block_cyclic.out()));
  call(MatSetSizes(block_cyclic, PETSC_DECIDE, PETSC_DECIDE, n, n));
  const OptionOverlay type(Options{{"-mat_type", "scalapack"}});
  call(MatSetFromOptions(block_cyclic));
  call(MatSetUp(block_cyclic));
  Mat filled = block_cyclic;
  call(MatConvert(dense, "scalapack", MAT_REUSE_MATRIX, &filled));
  return block_cyclic;
}

void set_operators(KSP ksp, const System& system) {
  auto factored = Owned<Mat>::share(system.matrix());
  if (find_option("-pc_factor_in_place")) call(MatDuplicate(system.matrix(), MAT_COPY_VALUES, factored.out()));
  if (find_option("-pc_factor_mat_solver_type") == "scalapack") factored = for_scalapack(system.matrix());
  call(KSPSetOperators(ksp, system.matrix(), factored));
}

Owned<KSP> create_ksp(const System& system) {
  Owned<KSP> ksp;
  call(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  set_operators(ksp, system);
  call(KSPSetTolerances(ksp, default_tolerance, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  call(KSPSetFromOptions(ksp));
  return ksp;
}

/// A stage of -log_view.
class Stage {
 public:
  explicit Stage(const std::string& name) {
    static std::map<std::string, PetscLogStage> stages;
    const auto [stage, is_new] = stages.try_emplace(name);
    if (is_new) call(PetscLogStageRegister(name.c_str(), &stage->second));
    call(PetscLogStagePush(stage->second));
  }
  Stage(const Stage&) = delete;
  ~Stage() { (void)PetscLogStagePop(); }
};

/// Loads libraries and kernels, which a program pays for once however many systems it solves.
void warm_up(const System& system, Vec x) {
  const Stage stage("Warm-up");
  Options quiet{{"-ksp_max_it", text(warm_up_iterations)}};
  for (const char* name : {"view", "view_pre", "view_final_residual", "monitor", "monitor_short",
                           "monitor_true_residual", "converged_reason", "converged_rate", "error_if_not_converged"}) {
    quiet[text("-ksp_", name)] = std::nullopt;
  }
  const OptionOverlay overlay(quiet);
  call(KSPSolve(create_ksp(system), system.right_hand_side(), x));
}

/// Searches the output of KSPView(), which covers nested solvers too.
bool plugin_ran_on_gpu(KSP ksp) {
  char* content = nullptr;
  std::size_t length = 0;
  std::FILE* stream = open_memstream(&content, &length);
  if (!stream) throw std::bad_alloc();
  Owned<PetscViewer> viewer;
  call(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, stream, viewer.out()));
  call(KSPView(ksp, viewer));
  viewer.reset();
  std::fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owner(content, std::free);
  return std::string_view(content, length).find("back end: cuda") != std::string_view::npos;
}

Outcome classify(KSPConvergedReason reason, const Accuracy& accuracy, double tolerance) {
  if (reason < 0) return Outcome::diverged;
  if (accuracy.residual <= tolerance) return Outcome::converged;
  if (accuracy.residual <= std::min(accuracy.attainable, 1e-3)) return Outcome::at_attainable_accuracy;
  return accuracy.residual <= 2 * tolerance ? Outcome::near : Outcome::inaccurate;
}

void record_result(Trial& trial, KSP ksp, const System& system, Vec x) {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscInt iterations = 0;
  PetscReal relative = 0, absolute = 0, norm = 0;
  call(KSPGetConvergedReason(ksp, &reason));
  call(KSPGetIterationNumber(ksp, &iterations));
  call(KSPGetTolerances(ksp, &relative, &absolute, nullptr, nullptr));
  call(VecNorm(system.right_hand_side(), NORM_2, &norm));
  const Accuracy accuracy = system.accuracy_of(x);
  trial.reason = KSPConvergedReasons[reason];
  trial.iterations = iterations;
  trial.tolerance = std::max(relative, norm > 0 ? absolute / norm : absolute);
  trial.residual = accuracy.residual;
  trial.outcome = classify(reason, accuracy, trial.tolerance);
  trial.ran_on_gpu = trial.solver.uses_plugin() ? plugin_ran_on_gpu(ksp) : system.is_on_device();
}

/// Solves once, and then makes PETSc see new values in the same nonzero pattern, as a Newton step would.
void solve_and_change_state(KSP ksp, const System& system, Vec x) {
  const Stage stage("Before the refresh");
  call(KSPSolve(ksp, system.right_hand_side(), x));
  call(VecZeroEntries(x));
  for (int flip = 0; flip < 2; ++flip) call(MatScale(system.matrix(), -1));
  set_operators(ksp, system);
}

Trial timed_solve(const Solver& solver, const System& system, Vec x, const Request& request) {
  Trial trial{solver};
  call(VecZeroEntries(x));
  const Footprint before = footprint();
  const Owned<KSP> ksp = create_ksp(system);
  PetscBool refreshes = PETSC_FALSE;
  call(PetscOptionsGetBool(nullptr, nullptr, "-refresh", &refreshes, nullptr));
  if (refreshes) solve_and_change_state(ksp, system, x);
  if (!request.plot_file.empty()) call(KSPSetResidualHistory(ksp, nullptr, 100000, PETSC_TRUE));
  {
    const Stage stage(solver.name());
    trial.set_up = cost_of([&] {
      call(KSPSetUp(ksp));
      call(KSPSetUpOnBlocks(ksp));
    });
    trial.solve = cost_of([&] { call(KSPSolve(ksp, system.right_hand_side(), x)); });
  }
  const Footprint after = footprint();
  trial.memory = {std::max(0.0, after.host - before.host), std::max(0.0, after.device - before.device)};
  record_result(trial, ksp, system, x);

  const PetscReal* norms = nullptr;
  PetscInt count = 0;
  call(KSPGetResidualHistory(ksp, &norms, &count));
  trial.history.assign(norms, norms + count);
  if (!request.solution_file.empty()) trial.solution = gather(x);
  return trial;
}

/// A mistyped option would otherwise pass for a variant that makes no difference.
void warn_of_unused(const Solver& solver, const Options& in_force) {
  for (const auto& [name, value] : solver.more) {
    PetscBool is_used = PETSC_FALSE;
    call(PetscOptionsUsed(nullptr, name.c_str() + 1, &is_used));
    if (!is_used && in_force.contains(name))
      print_error(text("warning: ", solver.ksp, ' ', solver.pc, " does not use ", name));
  }
}

}  // namespace

Trial run_trial(const Solver& solver, const System& system, const Request& request) {
  std::vector<Trial> repeats;
  Options options;
  const std::string failure = failure_of([&] {
    options = solver.options(system);
    const OptionOverlay overlay(options);
    Owned<Vec> x;
    call(VecDuplicate(system.right_hand_side(), x.out()));
    if (request.warm_up) warm_up(system, x);
    while (std::ssize(repeats) < request.repeats) repeats.push_back(timed_solve(solver, system, x, request));
    warn_of_unused(solver, options);
  });
  if (!failure.empty()) return {.solver = solver, .reason = failure};
  std::sort(repeats.begin(), repeats.end(), [](const Trial& a, const Trial& b) { return a.seconds() < b.seconds(); });
  Trial& median = repeats[repeats.size() / 2];
  median.options = options;
  return median;
}

}  // namespace mxp::tool
