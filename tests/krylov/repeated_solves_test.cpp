// A KSP sets up once for each change, notices every change, and converts its matrix only where that pays.
#include <cmath>
#include <numeric>
#include <random>

#include "api/error.hpp"
#include "solvers/krylov/first_precision.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

class RepeatedSolves : public KrylovTest {
 protected:
  /// The host array of the rank's diagonal block, which PETSc takes for closed again.
  static PetscScalar* keep_values(Mat aij) {
    Mat block = nullptr;
    PetscScalar* values = nullptr;
    ok(MatGetDiagonalBlock(aij, &block));
    ok(MatSeqAIJGetArray(block, &values));
    PetscScalar* const kept = values;
    ok(MatSeqAIJRestoreArray(block, &values));
    return kept;
  }

  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
};
MXP_ON_EVERY_TARGET(RepeatedSolves);

TEST_P(RepeatedSolves, ConvertAndAllocateNothing) {
  for (const char* type : {MATAIJ, MATBAIJ}) {
    for (const auto& [method, pc] : {std::pair{"mxpcg", "jacobi"},
                                     {"mxpcg", "mxpamg"},
                                     {"mxpgmres", "sor"},
                                     {"mxpbcgs", "none"},
                                     {"mxpminres", "mxpchebyshev"}}) {
      SCOPED_TRACE(text(type, " ", method, " ", pc));
      const Scoped<Mat> matrix = make_mat(a, type);
      const Scoped<KSP> ksp = make_solver(matrix, method, pc);
      const Solved first = solve(ksp, b);
      EXPECT_TRUE(has_properties(ksp, "reused=0 conversions=1"));

      std::string allocated;
      runtime().auditor = [&](std::ptrdiff_t bytes, const char* label) {
        allocated += bytes > 0 ? text(label, "; ") : "";
      };
      const Solved second = solve(ksp, b);
      runtime().auditor = nullptr;
      EXPECT_EQ(allocated, "");
      EXPECT_EQ(second.x, first.x);
      EXPECT_TRUE(has_properties(ksp, "reused=1 conversions=1"));

      const SparseRows doubled = a.scaled(Entries(a.size(), 2), Entries(a.size(), 1));
      set_values(matrix, doubled);
      expect_solved(doubled, b, solve(ksp, b));
      EXPECT_TRUE(has_properties(ksp, "reused=0 conversions=2"));
    }
  }
}

TEST_P(RepeatedSolves, FollowRandomChanges) {
  std::mt19937 random(5);
  for (const std::string& method : symmetric_methods) {
    SparseRows now = a;
    Scoped<Mat> matrix = make_mat(now);
    std::string pc = "jacobi";
    const Scoped<KSP> ksp = make_solver(matrix, method, pc, "-ksp_norm_type unpreconditioned");
    PC preconditioner = nullptr;
    ok(KSPGetPC(ksp, &preconditioner));
    for (int k = 0; k < (ranks_in() == 1 ? 24 : 6); ++k) {
      const auto change = random() % 6;
      const int i = static_cast<int>(random() % a.size()), j = (i + 1 + static_cast<int>(random() % 99)) % a.size();
      if (change <= 1) {  // new values, and perhaps a new entry
        for (const int row : {i, j}) now.rows[row][row] += 9;
        if (change == 1) now.rows[i][j] = conjugate(now.rows[j][i] -= 1);
        set_values(matrix, now);
      } else if (change == 2) {
        matrix = make_mat(now = random_graph(a.size(), random(), 1));
        ok(KSPSetOperators(ksp, matrix, matrix));
      } else if (change == 3) {
        pc = std::array{"jacobi", "none", "mxpchebyshev", "mxpamg", "pbjacobi"}[random() % 5];
        ok(PCSetType(preconditioner, pc.c_str()));
      } else if (change == 4) {  // the same PC from the same matrix, in new memory
        ok(PCReset(preconditioner));
        ok(PCSetOperators(preconditioner, matrix, matrix));
      }
      SCOPED_TRACE(text(method, ", step ", k, ", change ", change, ", ", pc));
      const bool transposed = pc != "pbjacobi" && random() % 4 == 0;
      const Solved solved = solve(ksp, b, {}, transposed);
      expect_solved(transposed ? now.transposed() : now, b, solved);
      EXPECT_TRUE(has_properties(ksp, "copy_dropped=0"));
    }
  }
}

TEST_P(RepeatedSolves, FollowANullSpaceThatComesAndGoes) {
  const SparseRows neumann = named("neumann", 5);
  const Entries rhs = neumann.times(random_entries(neumann.size(), 2));
  const Scoped<Mat> matrix = make_mat(neumann);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi");
  for (const bool has_null_space : {false, true, false}) {
    Scoped<MatNullSpace> constants;
    if (has_null_space) ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
    ok(MatSetNullSpace(matrix, constants));
    const Solved solved = solve(ksp, rhs);
    expect_solved(neumann, rhs, solved);
    EXPECT_EQ(abs(std::accumulate(solved.x.begin(), solved.x.end(), Scalar{0})) < 1e-10, has_null_space);
  }
}

TEST_P(RepeatedSolves, AStaleCopyNeitherFailsASolveNorServesAgain) {
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    const Scoped<Mat> matrix = make_mat(a, MATAIJ);
    PetscScalar* const values = keep_values(matrix);
    const auto set_first_entry = [&](double value) {
      if (rank_in() == 0) values[0] = value;
    };
    const Scoped<KSP> ksp = make_solver(matrix, method, "none");
    set_first_entry(std::nan(""));
    EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_NANORINF);
    SparseRows changed = a;
    for (const double value : {30.0, 300.0}) {
      changed.rows[0][0] = value;
      set_first_entry(value);
      expect_solved(changed, b, solve(ksp, b));
      EXPECT_TRUE(has_properties(ksp, "copy_dropped=0"));
    }
  }
}

TEST_P(RepeatedSolves, ASmootherWithoutNormsSeesTheEntriesAsTheyAre) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  PetscScalar* const values = keep_values(matrix);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "none", "-ksp_norm_type none -ksp_max_it 3");
  const Entries before = solve(ksp, b).x;
  if (rank_in() == 0) values[0] *= 50;
  const Entries after = solve(ksp, b).x;
  EXPECT_NE(after, before);
  EXPECT_EQ(after, solve(make_solver(matrix, "mxpcg", "none", "-ksp_norm_type none -ksp_max_it 3"), b).x);
}

using Cost = RepeatedSolves;
MXP_ON_EVERY_TARGET(Cost);

TEST_P(Cost, ASmallSystemRunsInFp64WithNativesIterations) {
  for (const auto& [method, twin] : {std::pair{"mxpcg", "cg"}, {"mxpgmres", "gmres"}}) {
    for (const std::string norm : {"unpreconditioned", "preconditioned"}) {
      const std::string options = "-ksp_mxp_copy auto -ksp_norm_type " + norm;
      const Scoped<KSP> ksp = make_solver(make_mat(a), method, "jacobi", options);
      const Solved solved = solve(ksp, b);
      expect_solved(a, b, solved, 1e-9);
      EXPECT_TRUE(has_properties(ksp, text("format=fp64 vectors=fp64 conversions=", GetParam().gpu)));
      EXPECT_NEAR(solved.iterations, solve(a, b, twin, "jacobi", options).iterations, 1) << method << " " << norm;
    }
  }
}

TEST_P(Cost, AnExactCopyComesInMidSolveAndCostsNoIteration) {
  if (GetParam().gpu || ranks_in() > 2) GTEST_SKIP();
  const SparseRows grid = named("diffusion7", 19);
  const Entries rhs = random_entries(grid.size(), 2);
  const Scoped<Mat> matrix = make_mat(grid);
  const Scoped<KSP> in_place = make_solver(matrix, "mxpcg", "jacobi", "-ksp_mxp_copy never");
  const int iterations = solve(in_place, rhs).iterations;
  ASSERT_GT(iterations, cpu_tuning.iterations_to_repay_pattern);
  EXPECT_TRUE(has_properties(in_place, "product=petsc conversions=0"));

  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi", "-ksp_mxp_copy auto");
  const Solved solved = solve(ksp, rhs);
  expect_solved(grid, rhs, solved);
  EXPECT_TRUE(has_properties(ksp, "product=plugin format=fp64 conversions=1 restarts=0"));
  EXPECT_NEAR(solved.iterations, iterations, 1);
}

TEST_P(Cost, GmresRoundsItsOperatorOnlyIfItComesToARestart) {
  if (GetParam().gpu || ranks_in() > 2) GTEST_SKIP();
  const SparseRows flow = named("convection", 15).with_phases();
  const Entries rhs = random_entries(flow.size(), 2);
  const Scoped<Mat> matrix = make_mat(flow);
  const Scoped<KSP> brief = make_solver(matrix, "mxpgmres", "jacobi", "-ksp_mxp_copy auto -ksp_rtol 0.1");
  expect_solved(flow, rhs, solve(brief, rhs), 0.1);
  EXPECT_TRUE(has_properties(brief, "format=fp64 conversions=0"));

  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "jacobi", "-ksp_mxp_copy auto");
  for (const int reused : {0, 1}) {
    expect_solved(flow, rhs, solve(ksp, rhs));
    EXPECT_TRUE(has_properties(ksp, text("format=fp32 conversions=1 escalations=0 reused=", reused)));
  }
}

TEST_P(Cost, CgLeavesFp32EarlyOnAPlateAndRemembersThat) {
  if (ranks_in() > 1) GTEST_SKIP();
  constexpr int side = 40;
  SparseRows laplacian{decltype(a.rows)(side * side)}, plate = laplacian;
  for (int i = 0; i < side * side; ++i) {
    laplacian.rows[i][i] = 4;
    for (const int j : {i % side ? i - 1 : -1, i - side}) {
      if (j >= 0) laplacian.rows[i][j] = laplacian.rows[j][i] = -1;
    }
  }
  for (int i = 0; i < side * side; ++i) {
    for (const auto& [k, left] : laplacian.rows[i]) {
      for (const auto& [j, right] : laplacian.rows[k]) plate.rows[i][j] += left * right;
    }
  }
  const Entries rhs = random_entries(plate.size(), 3);
  const std::string options = "-ksp_norm_type unpreconditioned";
  const int natives = solve(plate, rhs, "cg", "jacobi", options).iterations;
  const Scoped<Mat> matrix = make_mat(plate);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi", options);
  const Solved first = solve(ksp, rhs);
  expect_solved(plate, rhs, first);
  EXPECT_TRUE(has_properties(ksp, "escalations=1 format=fp64"));
  EXPECT_LE(first.iterations, 1.15 * natives);

  set_values(matrix, plate.scaled(Entries(plate.size(), 2), Entries(plate.size(), 1)));
  EXPECT_LE(solve(ksp, rhs).iterations, 1.02 * natives);
  EXPECT_TRUE(has_properties(ksp, "escalations=0 format=fp64"));
  const double smallest = std::pow(8 * std::pow(std::sin(M_PI / 2 / (side + 1)), 2), 2), condition = 64 / smallest;
  EXPECT_THAT(number_of(ksp, "condition"), testing::AllOf(testing::Gt(condition / 3), testing::Lt(condition)));
}

TEST_P(Cost, RestartedGmresLeavesFp32AfterTwiceTheOrder) {
  const SparseRows stiff = beam(60);
  const Scoped<KSP> ksp = make_solver(make_mat(stiff), "mxpgmres", "jacobi", "-ksp_gmres_restart 5 -ksp_max_it 210");
  solve(ksp, random_entries(stiff.size(), 4));
  EXPECT_TRUE(has_properties(ksp, "escalations=1 format=fp64"));
}

/// With a tight cluster of eigenvalues and a few far below it, each product lies almost in the span of those before it.
TEST_P(Cost, GmresLeavesFp32WhenItsBasisLosesOrthogonality) {
  SparseRows clustered{decltype(a.rows)(1000)};
  for (int i = 0; i < clustered.size(); ++i)
    clustered.rows[i][i] = i < 4 ? std::pow(10, -2 - i) : 1 + 0.05 * std::sin(i);
  std::mt19937 random(6);
  std::normal_distribution<double> normal;
  Entries rhs(clustered.size());
  for (int i = 0; i < clustered.size(); ++i) rhs[i] = normal(random) * phase(i);
  const Scoped<KSP> ksp = make_solver(make_mat(clustered), "mxpgmres", "none");
  const Solved solved = solve(ksp, rhs);
  expect_solved(clustered, rhs, solved);
  EXPECT_TRUE(has_properties(ksp, "escalations=1 format=fp64"));
  EXPECT_LE(solved.iterations, 1.15 * solve(clustered, rhs, "gmres", "none").iterations + 30);
}

TEST_P(Cost, AStockCycleWithSorIsLeftToPetsc) {
  for (const std::string smoother : {"sor", "jacobi"}) {
    const Scoped<KSP> ksp =
        make_solver(make_mat(a, MATAIJ), "mxpgmres", "gamg", "-ksp_mxp_copy auto -mg_levels_pc_type " + smoother);
    expect_solved(a, b, solve(ksp, b));
    EXPECT_EQ(property_of(ksp, "pc.cycled_by"), smoother == "sor" ? "petsc" : "plugin");
  }
}

TEST(FirstPrecision, FollowsSizePreconditionerAndHistory) {
  struct Case {
    const char* name;
    Size entries;
    PcCost pc;
    std::vector<int> solves;  ///< their iterations, with 0 for new values
    bool rounds;
  };
  constexpr Size large = 10'000'000;
  for (const Case& c : std::vector<Case>{{"small", 5000, PcCost::weak, {}, false},
                                         {"first solve with Jacobi", large, PcCost::diagonal, {}, true},
                                         {"first solve with multigrid", large, PcCost::strong, {}, false},
                                         {"many solves with multigrid", large, PcCost::strong, {20, 20}, true},
                                         {"PETSc's PC", large, PcCost::callback, {500}, false},
                                         {"long solves", large, PcCost::weak, {200, 0}, true},
                                         {"one short solve a matrix", large, PcCost::weak, {12, 0, 12, 0}, false},
                                         {"solves of a few steps", large, PcCost::weak, std::vector(99, 4), false}}) {
    History history;
    for (const int iterations : c.solves) iterations ? history.add_solve(iterations) : history.add_new_values();
    const Circumstances now{cpu_tuning, c.entries, 0, false, c.pc, !c.solves.empty(), false};
    EXPECT_EQ(reason_not_to_round(now, history) == nullptr, c.rounds) << c.name;
  }
}

}  // namespace
}  // namespace mxp::test
