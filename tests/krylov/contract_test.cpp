// What PETSc's own KSPs give their users, the plugin's give too.
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

class Contract : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);

  static std::vector<Real> history_of(KSP ksp) {
    const PetscReal* norms = nullptr;
    PetscInt count = 0;
    ok(KSPGetResidualHistory(ksp, &norms, &count));
    return {norms, norms + count};
  }
};
MXP_ON_EVERY_TARGET(Contract);

struct Watch {
  std::vector<Entries> iterates;
  std::vector<Real> norms;

  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* context) {
    auto& watch = *static_cast<Watch*>(context);
    EXPECT_EQ(iteration, std::ssize(watch.norms));
    Vec x = nullptr;
    PetscCall(KSPBuildSolution(ksp, nullptr, &x));
    watch.iterates.push_back(gather(x));
    watch.norms.push_back(norm);
    return 0;
  }
};

TEST_P(Contract, MonitorsSeeEachIterateAndChangeNothing) {
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    const Scoped<KSP> ksp = make_solver(make_mat(a), method, "jacobi");
    ok(KSPSetResidualHistory(ksp, nullptr, PETSC_DECIDE, PETSC_TRUE));
    const Solved unwatched = solve(ksp, b);
    const std::vector<Real> history = history_of(ksp);
    ASSERT_EQ(std::ssize(history), unwatched.iterations + 1);

    Watch watch;
    ok(KSPMonitorSet(ksp, Watch::monitor, &watch, nullptr));
    EXPECT_EQ(solve(ksp, b).x, unwatched.x);
    EXPECT_EQ(watch.norms, history);
    for (std::size_t k = 0; k < watch.norms.size(); ++k) {
      EXPECT_NEAR(a.relative_residual(b, watch.iterates[k]) * norm_of(b) / watch.norms[k], 1, 0.02) << k;
    }
  }
}

TEST_P(Contract, NormsAndSidesMeanWhatTheyDoNatively) {
  for (const auto& [method, twin, norm] : {std::tuple{"mxpcg", "cg", "preconditioned"},
                                           {"mxpcg", "cg", "natural"},
                                           {"mxpcg", "cg", "unpreconditioned"},
                                           {"mxpgmres", "gmres", "preconditioned"},
                                           {"mxpgmres", "gmres", "unpreconditioned"},
                                           {"mxpbcgs", "bcgs", "preconditioned"},
                                           {"mxpbcgs", "bcgs", "unpreconditioned"}}) {
    for (const char* pc : {"jacobi", "bjacobi"}) {
      SCOPED_TRACE(testing::Message() << method << " " << norm << " " << pc);
      std::vector<std::vector<Real>> histories;
      for (const char* type : {method, twin}) {
        const Scoped<KSP> ksp = make_solver(make_mat(a), type, pc, std::string("-ksp_norm_type ") + norm);
        ok(KSPSetResidualHistory(ksp, nullptr, PETSC_DECIDE, PETSC_TRUE));
        expect_solved(a, b, solve(ksp, b), 1e-8);
        histories.push_back(history_of(ksp));
      }
      for (int k = 0; k < 4; ++k) EXPECT_NEAR(histories[0][k] / histories[1][k], 1, 1e-3) << k;
    }
  }
}

TEST_P(Contract, WithoutANormItRunsItsIterationsAsNativeMethodsDo) {
  for (const auto& [method, twin] : {std::pair{"mxpcg", "cg"}, {"mxpgmres", "gmres"}, {"mxpbcgs", "bcgs"}}) {
    const std::string options = "-ksp_norm_type none -ksp_pc_side left -ksp_convergence_test skip -ksp_max_it ";
    const Solved solved = solve(a, b, method, "jacobi", options + "4");
    EXPECT_EQ(solved.reason, KSP_CONVERGED_ITS) << method;
    EXPECT_EQ(solved.iterations, 4);
    EXPECT_LE(distance(solved.x, solve(a, b, twin, "jacobi", options + "4").x), 1e-4 * norm_of(solved.x)) << method;

    const Solved long_run = solve(a, b, method, "jacobi", options + "250");
    EXPECT_EQ(long_run.reason, KSP_CONVERGED_ITS) << method;
    EXPECT_LE(a.relative_residual(b, long_run.x), 1e-14) << method;
  }
}

PetscErrorCode below(KSP, PetscInt, PetscReal norm, KSPConvergedReason* reason, void* limit) {
  *reason = norm <= *static_cast<double*>(limit) ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
  return 0;
}

PetscErrorCode give_up_at_five(KSP, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void*) {
  *reason = iteration == 5 ? KSP_DIVERGED_NULL : KSP_CONVERGED_ITERATING;
  return 0;
}

TEST_P(Contract, ACustomTestDecidesOnTheTrueResidual) {
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    const Scoped<KSP> ksp = make_solver(make_mat(a), method, "bjacobi");
    double limit = 1e-12;
    ok(KSPSetConvergenceTest(ksp, below, &limit, nullptr));
    const Solved solved = solve(ksp, b);
    EXPECT_EQ(solved.reason, KSP_CONVERGED_ATOL);
    EXPECT_LE(a.relative_residual(b, solved.x) * norm_of(b), 1.01 * limit);

    limit = 1e-18;
    EXPECT_EQ(solve(ksp, b).reason, KSP_CONVERGED_HAPPY_BREAKDOWN);

    ok(KSPSetConvergenceTest(ksp, give_up_at_five, nullptr, nullptr));
    const Solved stopped = solve(ksp, b);
    EXPECT_EQ(stopped.reason, KSP_DIVERGED_NULL);
    EXPECT_EQ(stopped.iterations, 5);
    EXPECT_LT(a.relative_residual(b, stopped.x), 0.5);
  }
}

TEST_P(Contract, AGuessIsUsed) {
  for (const std::string& method : symmetric_methods) {
    const Scoped<KSP> ksp = make_solver(make_mat(a), method, "jacobi");
    const Solved first = solve(ksp, b, random_entries(a.size(), 2));
    expect_solved(a, b, first);
    const Solved again = solve(ksp, b, first.x);
    EXPECT_EQ(again.iterations, 0) << method;
    EXPECT_EQ(again.x, first.x);
  }
}

TEST_P(Contract, TheIterationLimitHolds) {
  for (const std::string& method : symmetric_methods) {
    for (const int limit : {0, 7}) {
      const Solved solved = solve(a, b, method, "jacobi", "-ksp_max_it " + std::to_string(limit));
      EXPECT_EQ(solved.reason, KSP_DIVERGED_ITS) << method;
      EXPECT_EQ(solved.iterations, limit);
    }
  }
}

TEST_P(Contract, AFailureCanRaiseAnError) {
  const Scoped<Mat> matrix = make_mat(a);
  Scoped<Vec> x, rhs;
  ok(MatCreateVecs(matrix, x.out(), rhs.out()));
  scatter(Entries(a.size(), std::nan("")), rhs);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi", "-ksp_error_if_not_converged");
  EXPECT_THAT(error_of([&] { return KSPSolve(ksp, rhs, x); }), HasSubstr("DIVERGED_NANORINF"));
}

TEST_P(Contract, TransposedAndPlainSolvesAlternate) {
  const SparseRows flow = named("convection", 6).with_phases();
  for (const std::string& method : general_methods) {
    for (const char* pc : {"jacobi", "bjacobi", "mxpchebyshev", "mxpjacobi -pc_mxp_block_size 4"}) {
      SCOPED_TRACE(method + " " + pc);
      const Scoped<KSP> ksp = make_solver(make_mat(flow), method, pc);
      expect_solved(flow.transposed(), b, solve(ksp, b, {}, true));
      expect_solved(flow, b, solve(ksp, b));
    }
  }
}

TEST_P(Contract, TheSolutionHasNoPartOfTheNullSpace) {
  const SparseRows neumann = named("neumann", 6);
  const Entries consistent = neumann.times(b);
  const Scoped<Mat> matrix = make_mat(neumann);
  Scoped<MatNullSpace> constants;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  ok(MatSetNullSpace(matrix, constants));
  const Entries native = solve(make_solver(matrix, "cg", "jacobi"), consistent).x;
  for (const std::string& method : symmetric_methods) {
    for (const char* pc : {"jacobi", "sor", "mxpchebyshev", "jacobi -ksp_norm_type preconditioned"}) {
      if (method == "mxpir" && std::string(pc).ends_with("preconditioned")) continue;
      SCOPED_TRACE(method + " " + pc);
      const Solved solved = solve(make_solver(matrix, method, pc), consistent);
      expect_solved(neumann, consistent, solved, 1e-8);
      EXPECT_LE(distance(solved.x, native), 1e-6 * norm_of(native));
    }
  }
}

TEST_P(Contract, ManyRightHandSidesSolve) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  Scoped<Mat> rhs, x;
  ok(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, a.size(), 3, nullptr, rhs.out()));
  ok(MatSetRandom(rhs, nullptr));
  ok(MatDuplicate(rhs, MAT_DO_NOT_COPY_VALUES, x.out()));
  const auto column = [](Mat dense, int j) {
    Vec view = nullptr;
    ok(MatDenseGetColumnVecRead(dense, j, &view));
    Entries entries = gather(view);
    ok(MatDenseRestoreColumnVecRead(dense, j, &view));
    return entries;
  };
  for (const std::string& method : symmetric_methods) {
    ok(MatZeroEntries(x));
    ok(KSPMatSolve(make_solver(matrix, method, "jacobi"), rhs, x));
    for (int j = 0; j < 3; ++j) EXPECT_LE(a.relative_residual(column(rhs, j), column(x, j)), 1.01e-10) << method;
  }
}

/// Of a PC of type bjacobi, asm, fieldsplit or ksp.
KSP first_inner_solver(KSP outer) {
  PC pc = nullptr;
  PCType type = nullptr;
  KSP first = nullptr, *all = nullptr;
  ok(KSPGetPC(outer, &pc));
  ok(PCGetType(pc, &type));
  const std::string name = type;
  if (name == PCKSP) ok(PCKSPGetKSP(pc, &first));
  if (name == PCBJACOBI) ok(PCBJacobiGetSubKSP(pc, nullptr, nullptr, &all));
  if (name == PCASM) ok(PCASMGetSubKSP(pc, nullptr, nullptr, &all));
  if (name == PCFIELDSPLIT) ok(PCFieldSplitGetSubKSP(pc, nullptr, &all));
  if (all) first = all[0];
  if (name == PCFIELDSPLIT) ok(PetscFree(all));
  return first;
}

TEST_P(Contract, ItServesInsideOtherPreconditionersUnderItsPrefix) {
  for (const auto& [pc, prefix] : {std::pair<std::string, std::string>{"bjacobi", "-sub_"},
                                   {"asm", "-sub_"},
                                   {"fieldsplit -pc_fieldsplit_block_size 2", "-fieldsplit_0_"},
                                   {"ksp", "-ksp_"}}) {
    SCOPED_TRACE(pc);
    const Scoped<KSP> ksp =
        make_solver(make_mat(a), "fgmres", pc,
                    text(prefix, "ksp_type mxpcg ", prefix, "pc_type jacobi ", prefix, "ksp_mxp_format fp16"));
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(first_inner_solver(ksp), "rounded.format=fp16"));
  }
}

TEST_P(Contract, PropertiesComeWithASolveAndGoWithTheType) {
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "mxpjacobi");
  EXPECT_TRUE(has_properties(ksp, "backend= iterations= pc.backend="));
  const Solved solved = solve(ksp, b);
  EXPECT_TRUE(has_properties(ksp, text("iterations=", solved.iterations, " corrections=", solved.info.corrections,
                                       " pc.block_size=1 block_size= unknown=")));
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  EXPECT_TRUE(has_properties(pc, "block_size=1 iterations="));
  ok(KSPSetType(ksp, KSPCG));
  EXPECT_TRUE(has_properties(ksp, "backend= pc.block_size=1"));
  ok(PCSetType(pc, PCLU));
  EXPECT_TRUE(has_properties(ksp, "pc.backend="));
  const char* value = nullptr;
  EXPECT_THAT(error_of([&] { return PetscMxpGetProperty(nullptr, "backend", &value); }), HasSubstr("null"));
}

TEST_P(Contract, SettersDoWhatOptionsDo) {
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpgmres", "mxpchebyshev");
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  ok(KSPMxpSetFormat(ksp, "fp64"));
  ok(KSPGMRESSetRestart(ksp, 140));
  ok(PCMxpSetFormat(pc, "bf16"));
  ok(PCMxpSetKernels(pc, "portable"));
  expect_solved(a, b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp,
                             "method=gmres restart=140 vectors=fp64 format=fp64 "
                             "pc.level.0.format=bf16 pc.level.0.kernels=portable"));
  EXPECT_THAT(error_of([&] { return KSPMxpSetFormat(ksp, "fp12"); }), HasSubstr("fp12"));
  EXPECT_THAT(error_of([&] { return KSPMxpSetBackend(ksp, "tpu"); }), HasSubstr("auto, host, cuda"));
}

/// The eigenvalues of tridiag(-1, 2, -1) / 2 are 1 - cos(k pi / (n + 1)).
TEST_P(Contract, EigenvaluesAndSingularValuesAreThoseOfThePreconditionedOperator) {
  constexpr int n = 20;
  SparseRows line{decltype(line.rows)(n)};
  for (int i = 0; i < n; ++i) {
    for (int j = std::max(i - 1, 0); j <= std::min(i + 1, n - 1); ++j) line.rows[i][j] = i == j ? 2 : -1;
  }
  line = line.with_phases();
  const double spread = std::cos(M_PI / (n + 1));
  for (const char* method : {"mxpcg", "mxpgmres"}) {
    SCOPED_TRACE(method);
    const Scoped<KSP> ksp = make_solver(make_mat(line), method, "jacobi");
    ok(KSPSetComputeEigenvalues(ksp, PETSC_TRUE));
    std::vector<Real> largest_so_far;
    const auto monitor = [](KSP self, PetscInt, PetscReal, void* list) {
      PetscReal smallest = 0;
      return KSPComputeExtremeSingularValues(self, &static_cast<std::vector<Real>*>(list)->emplace_back(), &smallest);
    };
    ok(KSPMonitorSet(ksp, monitor, &largest_so_far, nullptr));
    const Entries rhs = random_entries(n, 1);
    expect_solved(line, rhs, solve(ksp, rhs));

    PetscReal largest = 0, smallest = 0;
    ok(KSPComputeExtremeSingularValues(ksp, &largest, &smallest));
    EXPECT_NEAR(largest, 1 + spread, 1e-8);
    EXPECT_NEAR(smallest, 1 - spread, 1e-8);
    EXPECT_LT(largest_so_far[2], largest_so_far[10]);
    std::vector<Real> real(4), imaginary(4);
    PetscInt count = 0;
    ok(KSPComputeEigenvalues(ksp, 4, real.data(), imaginary.data(), &count));
    EXPECT_EQ(count, 4);
    EXPECT_NEAR(real.front(), 1 - spread, 1e-8);
    EXPECT_NEAR(real.back(), 1 + spread, 1e-8);
  }
}

TEST_P(Contract, OnOneRankEigenvaluesCostNothingUntilTheyAreAskedFor) {
  if (ranks_in() > 1) GTEST_SKIP() << "the queries are not collective, so the solve must find the eigenvalues";
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "shell");
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  static int applications = 0;
  ok(PCShellSetApply(pc, [](PC, Vec r, Vec z) { return ++applications, VecCopy(r, z); }));
  const auto count_solve = [&] {
    applications = 0;
    expect_solved(a, b, solve(ksp, b));
    return applications;
  };
  const int plain = count_solve();
  ok(KSPSetComputeSingularValues(ksp, PETSC_TRUE));
  EXPECT_EQ(count_solve(), plain);

  const Scoped<KSP> native = make_solver(make_mat(a), "cg", "none");
  ok(KSPSetComputeSingularValues(native, PETSC_TRUE));
  solve(native, b);
  PetscReal largest = 0, smallest = 0, wanted_largest = 0, wanted_smallest = 0;
  ok(KSPComputeExtremeSingularValues(ksp, &largest, &smallest));
  ok(KSPComputeExtremeSingularValues(native, &wanted_largest, &wanted_smallest));
  EXPECT_NEAR(largest, wanted_largest, 1e-6 * wanted_largest);
  EXPECT_NEAR(smallest, wanted_smallest, 1e-6 * wanted_smallest);
}

TEST_P(Contract, ItEstimatesChebyshevsEigenvaluesAsItsTwinDoes) {
  for (const auto& [method, twin] : {std::pair{"mxpcg", "cg"}, {"mxpgmres", "gmres"}}) {
    const std::string options = "-ksp_rtol 1e-6 -ksp_chebyshev_esteig 0,0.1,0,1.1 -esteig_ksp_type ";
    const Solved solved = solve(a, b, "chebyshev", "jacobi", options + method);
    expect_solved(a, b, solved, 1e-5);
    EXPECT_EQ(solved.iterations, solve(a, b, "chebyshev", "jacobi", options + twin).iterations);
  }
}

TEST_P(Contract, ALongBasisStaysOrthogonal) {
  const SparseRows hard = named("diffusion7", 9).with_phases();
  const Entries rhs = random_entries(hard.size(), 3);
  const std::string options = "-ksp_gmres_restart 300 -ksp_norm_type unpreconditioned";
  const Solved solved = solve(hard, rhs, "mxpgmres", "none", options);
  expect_solved(hard, rhs, solved);
  EXPECT_GT(solved.iterations, 128);
  EXPECT_LE(solved.iterations, 1.15 * solve(hard, rhs, "gmres", "none", options).iterations);
}

}  // namespace
}  // namespace mxp::test
