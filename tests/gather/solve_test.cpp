// Gathered solves give the answers, and keep the promises, of those that are not.
#include <cmath>
#include <numeric>
#include <random>

#include "gather/fixture.hpp"

namespace mxp::test {
namespace {

using Gathered = GatherTest;

TEST_P(Gathered, OneLeaderTakesTheIterationsOfOneRank) {
  const SparseRows a = named(hermitian_problem, 9);
  const Entries b = random_entries(a.size(), 1);
  const std::pair<const char*, const char*> pairs[] = {{"mxpcg", "jacobi"},         {"mxpgmres", "none"},
                                                       {"mxpbcgs", "mxpchebyshev"}, {"mxpcg", "mxpamg"},
                                                       {"mxpir", "mxpjacobi"},      {"cg", "mxpamg"}};
  const std::string options = "-ksp_norm_type unpreconditioned -ksp_mxp_copy always ";
  for (const auto& [method, pc] : pairs) {
    SCOPED_TRACE(text(method, ' ', pc));
    const Solved alone = solve(make_solver(make_mat(a, MATAIJ, 1, a.size(), PETSC_COMM_SELF), method, pc, options), b);
    const Scoped<KSP> ksp = make_solver(make_mat(a), method, pc, options + in_groups_of(0));
    const Solved gathered = solve(ksp, b);
    expect_solved(a, b, gathered);
    EXPECT_NEAR(gathered.iterations, alone.iterations, 1);
    EXPECT_TRUE(has_properties(ksp, (*method == 'm' ? "" : "pc.") + leaders_for(0)));
  }
}

TEST_P(Gathered, TheLeaderKnowsTheSymmetryOfAComplexMatrix) {
  MXP_SKIP_IF_REAL();
  for (const bool is_hermitian : {true, false}) {
    const SparseRows a = named(is_hermitian ? "magnetic" : "helmholtz", 7);
    const Entries b = random_entries(a.size(), 1);
    const Scoped<Mat> matrix = make_mat(a);
    const char* cg = is_hermitian ? "mxpcg" : "mxpcg -ksp_cg_type symmetric";
    for (const int size : group_sizes()) {
      for (const std::string pc : {"jacobi", "mxpicc", "mxpamg"}) {
        SCOPED_TRACE(text(cg, ' ', pc, " in groups of ", size));
        const Scoped<KSP> ksp = make_solver(matrix, cg, pc, in_groups_of(size));
        expect_solved(a, b, solve(ksp, b));
        EXPECT_TRUE(has_properties(ksp, text("hermitian=", is_hermitian, ' ', leaders_for(size))));
        if (pc != "mxpicc") continue;
        EXPECT_TRUE(has_properties(ksp, text("pc.hermitian=", is_hermitian)));
      }
    }
  }
}

TEST_P(Gathered, AnyLayoutGroupingAndMatrixTypeIsSolved) {
  const ShuffledWorld shuffled;
  const HalfTheWorld half;
  const char* const pcs[] = {"jacobi", "mxpamg", "mxpchebyshev", "mxpjacobi", "pbjacobi"};
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const SparseRows a = random_graph(40 + 13 * trial, trial, 0.3, 0.1).with_phases();
    const Entries b = random_entries(a.size(), trial), guess = trial % 3 ? Entries() : random_entries(a.size(), 99);
    const std::vector<PetscInt> layouts = odd_layouts(a.size());
    const bool is_on_half = trial % 7 == 6, transposed = random() % 3 == 0;
    const int size = static_cast<int>(random() % 3);
    const std::string& method = general_methods[random() % general_methods.size()];
    const std::string pc = pcs[trial % std::size(pcs)];
    SCOPED_TRACE(text("trial ", trial, ": ", method, ' ', pc, " in groups of ", size));
    MPI_Comm comm = is_on_half ? MPI_Comm(half) : trial % 2 ? MPI_Comm(shuffled) : PETSC_COMM_WORLD;
    const PetscInt local_rows = is_on_half ? PETSC_DECIDE : layouts[random() % layouts.size()];
    const Scoped<Mat> matrix = make_mat(a, trial % 4 == 3 ? MATBAIJ : nullptr, 1, local_rows, comm);
    const Scoped<KSP> ksp = make_solver(matrix, method, pc, in_groups_of(size));
    const bool is_transposed = transposed && pc != "pbjacobi";
    expect_solved(is_transposed ? a.transposed() : a, b, solve(ksp, b, guess, is_transposed));
    EXPECT_TRUE(has_properties(ksp, leaders_for(size, ranks_in(comm))));
  }
}

TEST_P(Gathered, EveryChangeOfTheMatrixReachesTheLeader) {
  for (const int size : group_sizes()) {
    for (const char* pc : {"jacobi", "mxpamg"}) {
      SCOPED_TRACE(text(pc, " in groups of ", size));
      SparseRows a = named(hermitian_problem, 7);
      const Entries b = random_entries(a.size(), 1);
      const Scoped<Mat> matrix = make_mat(a, MATAIJ);
      const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", pc, in_groups_of(size) + "-ksp_mxp_copy always");
      const auto expect_current = [&](const std::string& properties) {
        expect_solved(a, b, solve(ksp, b));
        EXPECT_TRUE(has_properties(ksp, properties));
      };
      expect_current("copy_dropped=0 reused=0");
      expect_current("copy_dropped=0 reused=1");

      for (int i = 0; i < a.size(); ++i) a.rows[i][i] *= 1.5;
      set_values(matrix, a);
      expect_current("copy_dropped=0");

      a.rows[0][a.size() - 1] = a.rows[a.size() - 1][0] = -0.01;
      set_values(matrix, a);
      expect_current("copy_dropped=0");

      // A write to the last rank's diagonal block leaves the state of an MPI matrix as it is.
      for (const char* properties : {"", "copy_dropped=0"}) {
        Mat block = nullptr;
        ok(MatGetDiagonalBlock(matrix, &block));
        PetscInt rows = 0;
        ok(MatGetSize(block, &rows, nullptr));
        if (rank_in() == ranks_in() - 1) ok(MatShift(block, 0.25));
        MPI_Bcast(&rows, 1, MPIU_INT, ranks_in() - 1, PETSC_COMM_WORLD);
        for (int i = a.size() - static_cast<int>(rows); i < a.size(); ++i) a.rows[i][i] += 0.25;
        expect_current(properties);
      }

      a = named("convection", 6);
      ok(KSPReset(ksp));
      const Scoped<Mat> other = make_mat(a);
      ok(KSPSetOperators(ksp, other, other));
      const Entries shorter = random_entries(a.size(), 2);
      expect_solved(a, shorter, solve(ksp, shorter));
    }
  }
}

TEST_P(Gathered, MonitorsHistoriesAndTestsAreTheSameOnAllRanks) {
  const SparseRows a = named(hermitian_problem, 8);
  struct Seen {
    const SparseRows& a;
    Entries b;
    std::vector<Real> norms = {};
    PetscInt last_step = 1000;
  };
  const auto monitor = [](KSP ksp, PetscInt iteration, PetscReal norm, void* context) -> PetscErrorCode {
    Seen& seen = *static_cast<Seen*>(context);
    EXPECT_EQ(iteration, std::ssize(seen.norms));
    seen.norms.push_back(norm);
    Vec x = nullptr;
    PetscCall(KSPBuildSolution(ksp, nullptr, &x));
    EXPECT_NEAR(seen.a.relative_residual(seen.b, gather(x)) * norm_of(seen.b), norm, 0.05 * norm);
    return 0;
  };
  const auto test = [](KSP, PetscInt iteration, PetscReal, KSPConvergedReason* reason,
                       void* context) -> PetscErrorCode {
    *reason = iteration == static_cast<Seen*>(context)->last_step ? KSP_DIVERGED_NULL : KSP_CONVERGED_ITERATING;
    return 0;
  };
  for (const int size : group_sizes()) {
    Seen seen{a, random_entries(a.size(), 1)};
    const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "mxpamg", in_groups_of(size));
    const auto history = [&] {
      const PetscReal* norms = nullptr;
      PetscInt count = 0;
      ok(KSPGetResidualHistory(ksp, &norms, &count));
      return std::vector<Real>(norms, norms + count);
    };
    ok(KSPSetResidualHistory(ksp, nullptr, 100, PETSC_TRUE));
    const Solved quiet = solve(ksp, seen.b);
    ASSERT_EQ(std::ssize(history()), quiet.iterations + 1);
    EXPECT_NEAR(history().front(), norm_of(seen.b), 1e-12);
    EXPECT_NEAR(history().back() / norm_of(seen.b), a.relative_residual(seen.b, quiet.x), 1e-13);
    EXPECT_EQ(quiet.info.residual_norm, history().back());

    ok(KSPMonitorSet(ksp, monitor, &seen, nullptr));
    expect_solved(a, seen.b, solve(ksp, seen.b));
    EXPECT_THAT(seen.norms, testing::Pointwise(testing::DoubleNear(1e-9), history()));

    seen.norms.clear();
    seen.last_step = 3;
    ok(KSPSetConvergenceTest(ksp, test, &seen, nullptr));
    const Solved stopped = solve(ksp, seen.b);
    EXPECT_EQ(stopped.reason, KSP_DIVERGED_NULL);
    EXPECT_EQ(stopped.iterations, 3);

    const char* leaders = nullptr;  // each rank's own answer
    ok(PetscMxpGetProperty(Subject(ksp).object, "pc.levels", &leaders));
    EXPECT_EQ(leaders ? leaders : "none", property_of(ksp, "pc.levels"));
  }
}

TEST_P(Gathered, ANullSpaceIsRemoved) {
  const SparseRows a = named("neumann", 7);
  const Entries b = a.times(random_entries(a.size(), 1));
  const Scoped<Mat> matrix = make_mat(a);
  Scoped<MatNullSpace> constants;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  ok(MatSetNullSpace(matrix, constants));
  for (const int size : group_sizes()) {
    const Solved solved = solve(make_solver(matrix, "mxpcg", "jacobi", in_groups_of(size)), b);
    expect_solved(a, b, solved);
    EXPECT_LE(abs(std::accumulate(solved.x.begin(), solved.x.end(), Scalar{0})), 1e-10);
  }
}

/// The near null space of S A S^H is S, for entries of one modulus, and a constant serves it badly.
TEST_P(Gathered, ANearNullSpaceReachesTheLeader) {
  Entries signs = random_entries(1000, 1);
  for (Scalar& sign : signs) sign = sign_of(sign) / std::sqrt(1000.0);
  Entries conjugates = signs;
  for (Scalar& sign : conjugates) sign = conjugate(sign);
  const SparseRows a = named("diffusion7", 10).scaled(signs, conjugates);
  const Entries b = random_entries(a.size(), 2);
  const Scoped<Mat> matrix = make_mat(a);
  const int without = solve(make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(0)), b).iterations;

  Scoped<Vec> mode;
  ok(MatCreateVecs(matrix, mode.out(), nullptr));
  scatter(signs, mode);
  const Vec modes[] = {mode};
  Scoped<MatNullSpace> near;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 1, modes, near.out()));
  ok(MatSetNearNullSpace(matrix, near));
  for (const int size : group_sizes()) {
    const Solved solved = solve(make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(size)), b);
    expect_solved(a, b, solved);
    EXPECT_LT(solved.iterations, 0.85 * without);
  }
}

TEST_P(Gathered, CoordinatesGiveTheLeaderTheHierarchyOfOneRank) {
  const SparseRows a = named("diffusion27", 9);
  std::vector<Real> points;
  points.reserve(a.size());
  for (const Scalar entry : random_entries(a.size(), 1)) points.push_back(real_part(entry));
  const auto coarse_rows_on = [&](MPI_Comm comm) {
    const Scoped<Mat> matrix = make_mat(a, MATAIJ, 3, PETSC_DECIDE, comm);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(0));
    PC pc = nullptr;
    PetscInt first = 0, last = 0;
    ok(KSPGetPC(ksp, &pc));
    ok(MatGetOwnershipRange(matrix, &first, &last));
    ok(PCSetCoordinates(pc, 3, (last - first) / 3, &points[first]));
    ok(KSPSetUp(ksp));
    return number_of(ksp, "pc.level.1.rows");
  };
  EXPECT_EQ(coarse_rows_on(PETSC_COMM_WORLD), coarse_rows_on(PETSC_COMM_SELF));
}

TEST_P(Gathered, AShellOperatorIsMultipliedByAllRanks) {
  const SparseRows a = named("diffusion7", 8);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a), shell = make_shell(matrix);
  for (const int size : group_sizes()) {
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", in_groups_of(size));
    ok(KSPSetOperators(ksp, shell, matrix));
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "product=petsc preconditioner=plugin " + leaders_for(size)));
  }
}

TEST_P(Gathered, BlocksThatThePartitionDefinesStayTheUsers) {
  const SparseRows a = named("diffusion7", 7);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  const Solved apart = solve(make_solver(matrix, "mxpcg", "bjacobi", "-sub_pc_type cholesky"), b);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "bjacobi", "-sub_pc_type cholesky " + in_groups_of(0));
  EXPECT_NEAR(solve(ksp, b).iterations, apart.iterations, 1);
  EXPECT_TRUE(has_properties(ksp, leaders_for(0)));
  if (ranks_in() == 1) return;

  const Scoped<KSP> split = make_solver(matrix, "mxpcg", "mxpjacobi", "-pc_mxp_block_size 5 " + in_groups_of(0));
  EXPECT_THAT(error_of([&] { return KSPSetUp(split); }), testing::HasSubstr("inside a block"));
}

TEST_P(Gathered, IncompleteFactorsKeepTheUsersBlocksAndOrderings) {
  const SparseRows a = named("convection", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const std::string exact = " -sub_pc_mxp_triangular_solve levels -pc_mxp_triangular_solve levels ";
  const std::tuple<const char*, std::string, int> cases[] = {
      {"bjacobi", "", 1},
      {"mxpilu", "-pc_factor_levels 1 -pc_factor_mat_ordering_type rcm", 1},
      {"bjacobi", "-pc_bjacobi_local_blocks 2 -sub_pc_factor_mat_ordering_type rcm", 2},
      {"asm", "-sub_pc_factor_levels 1", 1}};
  for (const auto& [pc, options, blocks] : cases) {
    for (const int block_size : {1, 2}) {
      SCOPED_TRACE(text(pc, ' ', options, " in blocks of ", block_size));
      const Scoped<Mat> matrix = make_mat(a, block_size > 1 ? MATBAIJ : MATAIJ, block_size);
      const int size = block_size > 1 ? 0 : group_sizes().back();
      // The residual after a few steps shows any difference between two preconditioners.
      const auto early_iterate = [&, type = pc, &more = options](const std::string& gathering) {
        return solve(make_solver(matrix, "mxpgmres", type, text(more, exact, gathering, "-ksp_max_it 3")), b).x;
      };
      EXPECT_LE(distance(early_iterate(in_groups_of(size)), early_iterate("")), 1e-4 * norm_of(early_iterate("")));

      const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", pc, options + exact + in_groups_of(size));
      expect_solved(a, b, solve(ksp, b));
      ok(MatScale(matrix, 2));
      expect_solved(a.scaled(Entries(a.size(), 2), Entries(a.size(), 1)), b, solve(ksp, b));
      EXPECT_TRUE(has_properties(ksp, text("preconditioner=plugin pc.analyses=1 ", leaders_for(size), " pc.blocks=",
                                           blocks * std::min(size > 0 ? size : ranks_in(), ranks_in()))));
      ok(MatScale(matrix, 0.5));
      expect_solved(a.transposed(), b, solve(ksp, b, {}, true));
    }
  }
}

TEST_P(Gathered, PetscsHierarchyIsCycledByTheLeaders) {
  const SparseRows a = named("diffusion7", 8);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  const std::string options = "-ksp_norm_type unpreconditioned -ksp_mxp_copy always -mg_levels_pc_type ";
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"mxpcg", "gamg", "jacobi "}, {"cg", "mxpgamg", "jacobi "}, {"mxpgmres", "mxpgamg", "sor "}};
  for (const auto& [method, pc, smoother] : cases) {
    SCOPED_TRACE(text(method, ' ', pc, ' ', smoother));
    const int size = *method == 'c' ? 0 : group_sizes().back();
    const Solved apart = solve(make_solver(matrix, method, pc, options + smoother), b);
    const Scoped<KSP> ksp = make_solver(matrix, method, pc, options + smoother + in_groups_of(size));
    const Solved gathered = solve(ksp, b);
    expect_solved(a, b, gathered);
    EXPECT_NEAR(gathered.iterations, apart.iterations, 1);
    EXPECT_TRUE(has_properties(ksp, text("pc.cycled_by=plugin ", *method == 'm' ? "" : "pc.", leaders_for(size))));
  }
}

TEST_P(Gathered, DenseFactorsServeEveryRoute) {
  const ShuffledWorld shuffled;
  const SparseRows a = random_graph(70, 1, 0.1, 0.3).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const std::pair<const char*, const char*> routes[] = {
      {"mxpir", "mxplu"}, {"preonly", "mxplu"}, {"mxpgmres", "lu -pc_factor_mat_solver_type mxp"}};
  for (const int size : group_sizes()) {
    const Scoped<Mat> matrix = make_mat(a, MATDENSE, 1, odd_layouts(a.size()).front(), shuffled);
    for (const auto& [method, pc] : routes) {
      SCOPED_TRACE(text(method, ' ', pc, " in groups of ", size));
      const Scoped<KSP> ksp = make_solver(matrix, method, pc, in_groups_of(size));
      EXPECT_LE(a.relative_residual(b, solve(ksp, b).x), 1e-10);
      EXPECT_LE(a.transposed().relative_residual(b, solve(ksp, b, {}, true).x), 1e-10);
      EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc." + leaders_for(size)));

      Scoped<Mat> x;  // A X = A
      ok(MatDuplicate(matrix, MAT_DO_NOT_COPY_VALUES, x.out()));
      if (*method == 'm' && *pc == 'l') continue;
      ok(KSPSolve(ksp, nullptr, nullptr));  // PETSc 3.18 would remember the transposition
      ok(KSPMatSolve(ksp, matrix, x));
      PetscReal error = 1;
      ok(MatShift(x, -1));
      ok(MatNorm(x, NORM_FROBENIUS, &error));
      EXPECT_LE(error, 1e-11);
      EXPECT_TRUE(has_properties(ksp, "pc.refinement.columns=70"));
    }
  }
}

TEST_P(Gathered, ASingularDenseMatrixFailsOnAllRanks) {
  SparseRows a = random_graph(30, 1, 0.1);
  const Entries b = random_entries(a.size(), 1);
  SparseRows singular = a;
  for (auto& [column, value] : singular.rows.back()) value = 0;
  const Scoped<Mat> matrix = make_mat(singular, MATDENSE);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpir", "mxplu", in_groups_of(0));
  EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED);
  set_values(matrix, a);
  expect_solved(a, b, solve(ksp, b));
}

TEST_P(Gathered, AutoGathersJustWhereRanksShareAGpu) {
  const SparseRows a = named("diffusion7", 7);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<KSP> ksp = make_solver(make_mat(a, MATAIJ), "mxpcg", "mxpamg", "-mxp_gather auto");
  expect_solved(a, b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, GetParam().gpu ? leaders_for(0) : "gather.leaders="));
}

MXP_ON_EVERY_DEVICE(Gathered);

}  // namespace
}  // namespace mxp::test
