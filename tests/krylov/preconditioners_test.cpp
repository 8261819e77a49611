// mxpjacobi, mxpchebyshev, and PETSc's own preconditioners under the plugin's methods.
#include <cmath>

#include "api/error.hpp"
#include "multigrid/multigrid.hpp"
#include "solvers/preconditioners/block_jacobi.hpp"
#include "support/properties.hpp"

namespace mxp::test {
namespace {

class Preconditioners : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
};
MXP_ON_EVERY_TARGET(Preconditioners);

TEST_P(Preconditioners, TheyCannotFoolAMethodThatIsNotFlexible) {
  for (const char* method : {"gmres", "gmres -ksp_pc_side right", "bcgs", "cg"}) {
    for (const char* pc :
         {"mxpjacobi", "mxpjacobi -pc_mxp_block_size 4", "mxpchebyshev", "mxpchebyshev -pc_mxp_format fp16"}) {
      SCOPED_TRACE(std::string(method) + " " + pc);
      expect_solved(a, b, solve(a, b, method, pc, "-ksp_rtol 1e-12"), 1e-10);
    }
  }
}

TEST_P(Preconditioners, EachBlockGetsThePrecisionThatItNeeds) {
  SparseRows blocks{decltype(blocks.rows)(18)};
  for (int i = 0; i < blocks.size(); i += 2) {
    const double gap = std::array{0.5, 1e-4, 1e-9}[i / 2 % 3], scale = std::pow(10, 3 * i - 20);
    blocks.rows[i] = {{i, scale}, {i + 1, scale * (1 - gap)}};
    blocks.rows[i + 1] = {{i, 2 * scale}, {i + 1, 2 * scale}};
  }
  blocks = blocks.with_phases();
  const Scoped<KSP> ksp = make_solver(make_mat(blocks, nullptr, 2), "preonly", "mxpjacobi");
  const Entries x = random_entries(blocks.size(), 2);
  EXPECT_LE(distance(solve(ksp, blocks.times(x)).x, x), 0.02 * norm_of(x));
  EXPECT_LE(distance(solve(ksp, blocks.transposed().times(x), {}, true).x, x), 0.02 * norm_of(x));
  EXPECT_TRUE(has_properties(ksp, "pc.block_size=2 pc.blocks.fp16=3 pc.blocks.fp32=3 pc.blocks.fp64=3"));
  const BlockCensus census = static_cast<BlockJacobiPreconditioner*>(preconditioner_of(ksp))->census();
  std::array counts{census.fp16, census.fp32, census.fp64};
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), 3, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD);
  EXPECT_THAT(counts, testing::Each(3));
}

TEST_P(Preconditioners, BlocksInFp64AreThoseOfPbjacobi) {
  const SparseRows flow = named("convection", 6).with_phases();
  const Scoped<Mat> matrix = make_mat(flow, MATBAIJ, 6);
  const Entries native = solve(make_solver(matrix, "preonly", "pbjacobi"), b).x;
  const Entries ours = solve(make_solver(matrix, "preonly", "mxpjacobi -pc_mxp_format fp64"), b).x;
  EXPECT_LE(distance(ours, native), 1e-14 * norm_of(native));
}

TEST_P(Preconditioners, AZeroDiagonalEntryCountsAsOneAsInPetscsJacobi) {
  SparseRows holes = a;
  holes.rows[2][2] = 0;
  holes.rows.back().erase(a.size() - 1);
  const Entries native = solve(holes, b, "preonly", "jacobi").x;
  const double of_complex_division = has_complex_scalars ? 1e-15 * norm_of(native) : 0;
  EXPECT_LE(distance(solve(holes, b, "preonly", "mxpjacobi").x, native), of_complex_division);
  EXPECT_LE(distance(solve(holes, b, "preonly", "mxpjacobi -pc_mxp_format fp16").x, native), 1e-3 * norm_of(native));

  const SparseRows antidiagonal{{{{1, 2}}, {{0, -3}}}};
  for (const SparseRows& system : {holes, antidiagonal}) {
    const Entries rhs = random_entries(system.size(), 2);
    for (const char* method : {"mxpgmres", "mxpir", "gmres -ksp_pc_side right"}) {
      for (const char* pc : {"mxpjacobi", "mxpjacobi -pc_mxp_format fp16", "mxpchebyshev", "mxpamg"}) {
        SCOPED_TRACE(text(method, ' ', pc));
        expect_solved(system, rhs, solve(system, rhs, method, pc, "-ksp_gmres_restart 200"));
      }
    }
  }
}

TEST_P(Preconditioners, ASingularBlockIsReplacedByItsDiagonal) {
  // The blocks are zero, singular, singular but for rounding, regular with a zero diagonal, and badly scaled.
  const SparseRows blocks{{{{2, 1}},
                           {{3, 1}},
                           {{0, 1}, {2, 2}, {3, 4}},
                           {{1, 1}, {2, 4}, {3, 8}},
                           {{4, 0.1}, {5, 0.3}},
                           {{4, 0.3}, {5, 0.9}},
                           {{7, 2}},
                           {{6, 4}},
                           {{8, 1e30}, {9, 1}},
                           {{8, 1e30}, {9, 2}}}};
  const Entries r{1, 2, 2, 8, 0.1, 0.9, 2, 8, 2, 3}, expected{1, 2, 1, 1, 1, 1, 2, 1, 1e-30, 1};
  const Entries z = solve(make_solver(make_mat(blocks, nullptr, 2), "preonly", "mxpjacobi"), r).x;
  for (int i = 0; i < blocks.size(); ++i) MXP_EXPECT_CLOSE(z[i], expected[i], 1e-3 * abs(expected[i])) << i;
}

TEST_P(Preconditioners, ADiagonalThatIsNotFiniteFailsThemUntilItIsMended) {
  for (const Scalar poison : non_finite_scalars()) {
    SparseRows bad = a;
    bad.rows[2][2] = poison;
    for (const char* method : {"mxpcg", "mxpgmres", "mxpbcgs", "mxpir", "gmres"}) {
      for (const char* pc : {"mxpjacobi", "mxpjacobi -pc_mxp_format fp16", "mxpchebyshev"}) {
        SCOPED_TRACE(text(method, ' ', pc, ' ', poison));
        const Scoped<Mat> matrix = make_mat(bad);
        const Scoped<KSP> ksp = make_solver(matrix, method, pc, "-ksp_norm_type unpreconditioned");
        EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED);
        set_values(matrix, a);
        if (method == std::string("gmres")) ok(KSPSetOperators(ksp, matrix, matrix));  // or it trusts the old failure
        expect_solved(a, b, solve(ksp, b));
      }
    }
  }
}

TEST_P(Preconditioners, ChebyshevIsPetscsPolynomial) {
  const Scoped<KSP> ksp =
      make_solver(make_mat(a), "preonly", "mxpchebyshev -pc_mxp_degree 5 -pc_mxp_eigenvalue_range 10");
  const Entries ours = solve(ksp, b).x;
  const double centre = 1 / levels_of(ksp).front().down.steps.front().length, largest = centre / 0.55;
  EXPECT_THAT(largest, testing::AllOf(testing::Gt(1.8), testing::Lt(2.2)));
  const std::string bounds = std::to_string(largest / 10) + "," + std::to_string(largest);
  const Entries native =
      solve(a, b, "chebyshev", "jacobi", "-ksp_norm_type none -ksp_max_it 5 -ksp_chebyshev_eigenvalues " + bounds).x;
  EXPECT_LE(distance(ours, native), 2e-3 * norm_of(native));
}

TEST_P(Preconditioners, ThePluginsOwnStayOnTheBackEndAndCutIterations) {
  const int with_points = solve(a, b, "mxpcg", "jacobi").iterations;
  for (const auto& [pc, share, path] : {std::tuple{"mxpjacobi", 1.0, "folded"},
                                        {"mxpjacobi -pc_mxp_block_size 6", 0.95, "plugin"},
                                        {"mxpchebyshev", 0.7, "plugin"}}) {
    const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", pc);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved);
    EXPECT_LE(solved.iterations, share * with_points + 1) << pc;
    EXPECT_EQ(property_of(ksp, "preconditioner"), path);
  }
}

TEST_P(Preconditioners, PetscsOwnWorkThroughTheWrapper) {
  const SparseRows real = named("diffusion7", 6);  // GAMG restricts with P^T, so its cycle is not Hermitian
  std::vector<std::string> pcs{"sor", "asm -pc_asm_type basic", "gamg", "redundant", "jacobi -pc_jacobi_type rowmax"};
  for (const std::string& method : symmetric_methods) {
    for (const std::string& pc : pcs) {
      SCOPED_TRACE(text(method, " ", pc));
      const SparseRows& system = pc == "gamg" ? real : a;
      expect_solved(system, b, solve(make_solver(make_mat(system, MATAIJ), method, pc), b));
    }
  }
}

/// An exact solve whose input and output are rounded to FP32, as a single-precision direct solver's are.
PetscErrorCode solve_in_single(PC pc, Vec r, Vec z) {
  KSP exact = nullptr;
  PetscCall(PCShellGetContext(pc, &exact));
  PetscCall(KSPSolve(exact, r, z));
  Entries entries = gather(z);
  for (Scalar& entry : entries) entry = static_cast<Scalar32>(entry);
  scatter(entries, z);
  return 0;
}

TEST_P(Preconditioners, RefinementRecoversFp64FromASinglePrecisionSolver) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  const Scoped<KSP> exact = make_solver(matrix, "preonly", "redundant");
  for (const char* kind : {"auto", "classical", "gmres"}) {
    const Scoped<KSP> ksp =
        make_solver(matrix, "mxpir", "shell", std::string("-ksp_rtol 1e-14 -ksp_mxp_refinement ") + kind);
    PC pc = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCShellSetContext(pc, static_cast<KSP>(exact)));
    ok(PCShellSetApply(pc, solve_in_single));
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved, 1e-14);
    EXPECT_LE(solved.iterations, 4);
    EXPECT_EQ(property_of(ksp, "method"), kind == std::string("gmres") ? "gmres" : "classical");
  }
}

TEST_P(Preconditioners, RefinementWorksAroundAnInnerKsp) {
  const Solved solved = solve(a, b, "mxpir", "ksp", "-ksp_ksp_type cg -ksp_pc_type jacobi -ksp_ksp_rtol 1e-3");
  expect_solved(a, b, solved);
  EXPECT_LE(solved.iterations, 5);
}

#ifdef PETSC_HAVE_MUMPS_MIXED_PRECISION
TEST_P(Preconditioners, RefinementGivesSinglePrecisionMumpsFullAccuracy) {
  const std::string mumps = "lu -pc_factor_mat_solver_type mumps -pc_precision single";
  EXPECT_GT(a.relative_residual(b, solve(a, b, "preonly", mumps).x), 1e-9);
  const Solved solved = solve(a, b, "mxpir", mumps, "-ksp_rtol 1e-13");
  expect_solved(a, b, solved, 1e-13);
  EXPECT_LE(solved.iterations, 4);
}
#endif

}  // namespace
}  // namespace mxp::test
