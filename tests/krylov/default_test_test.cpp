// Unless the user has chosen a norm, a solve meets the tolerance in the true and in the preconditioned one.
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

class DefaultTest : public KrylovTest {
 protected:
  const SparseRows grid = named("diffusion7", 7).with_phases();
  const Entries ones = Entries(grid.size(), 1);
  const Entries exact = random_entries(grid.size(), 1);

  static bool is_boundary(int i) { return i % 7 == 0; }
  SparseRows with_penalty(double penalty) const {
    SparseRows a = grid;
    for (int i = 0; i < a.size(); i += 7) a.rows[i][i] += penalty;
    return a;
  }
  SparseRows with_unit_rows(double coefficient) const {
    SparseRows a = grid;
    for (int i = 0; i < a.size(); ++i) {
      for (auto& [j, value] : a.rows[i])
        value = is_boundary(i) || is_boundary(j) ? Scalar(i == j) : value * coefficient;
    }
    return a;
  }
  double error_of(const Solved& solved) const { return distance(solved.x, exact) / norm_of(exact); }
};
MXP_ON_EVERY_TARGET(DefaultTest);

TEST_P(DefaultTest, LargeRowsDoNotHideTheErrorInSmallOnes) {
  for (const SparseRows& a :
       {with_penalty(1e8), with_penalty(1e30), with_penalty(7e50), with_penalty(1e100), with_unit_rows(1e-12)}) {
    Entries b = a.times(exact);
    for (Scalar& entry : b) entry *= 1 + 1e-15;  // so that no x leaves all the large rows without a residual
    for (const auto& [method, twin] :
         {std::pair{"mxpcg", "cg"}, {"mxpgmres", "gmres"}, {"mxpbcgs", "bcgs"}, {"mxpir", "gmres"}}) {
      for (const char* pc : {"jacobi", "bjacobi", "mxpamg"}) {
        SCOPED_TRACE(text(method, " ", pc, " ", a.rows[0].at(0)));
        const Solved solved = solve(a, b, method, pc, "-ksp_rtol 1e-8"),
                     native = solve(a, b, twin, pc, "-ksp_rtol 1e-8");
        expect_solved(a, b, solved, 1e-8);
        EXPECT_LE(error_of(solved), 10 * std::max(error_of(native), 1e-8));
        EXPECT_LE(solved.iterations, 2 * native.iterations + 5);
      }
    }
  }
}

TEST_P(DefaultTest, CgSurvivesAPenaltyRowThatIsOffByAFewRoundoffs) {
  const SparseRows a = with_penalty(1e100);
  const Entries b = a.times(exact);
  for (int roundoffs = 10; roundoffs < 30; ++roundoffs) {
    Entries guess(a.size());
    for (int i = 0; i < a.size(); i += 7) guess[i] = exact[i];
    guess[7 * roundoffs] *= 1 + roundoffs * 0x1p-53;
    const Solved solved = solve(make_solver(make_mat(a), "mxpcg", "jacobi", "-ksp_rtol 1e-8"), b, guess);
    expect_solved(a, b, solved, 1e-8);
    EXPECT_LE(error_of(solved), 1e-6) << roundoffs;
    EXPECT_LE(solved.iterations, 50) << roundoffs;
  }
}

TEST_P(DefaultTest, AWellScaledSystemKeepsItsNorm) {
  const Entries b = grid.times(exact);
  for (const char* method : {"mxpcg", "mxpgmres", "mxpbcgs"}) {
    const Scoped<KSP> ksp = make_solver(make_mat(grid), method, "jacobi");
    expect_solved(grid, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "norm_changes=0 copy_dropped=0 format=fp32")) << method;
  }
}

TEST_P(DefaultTest, ANormThatTheUserChoseIsTheOnlyOne) {
  const SparseRows a = with_penalty(1e30);
  const Entries b = a.times(exact);
  for (const char* choice : {"-ksp_norm_type unpreconditioned", "-ksp_pc_side right"}) {
    const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpgmres", "jacobi", choice);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved);
    EXPECT_TRUE(has_properties(ksp, "norm_changes=0"));
    EXPECT_LE(solved.iterations, 3);
    EXPECT_GT(error_of(solved), 0.1);
  }
}

TEST_P(DefaultTest, ACustomTestThatAppliesTheToleranceGetsBothNormsToo) {
  const SparseRows a = with_penalty(1e30);
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi");
  void* context = nullptr;
  ok(KSPConvergedDefaultCreate(&context));
  const auto wrapper = [](KSP self, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* inner) {
    return KSPConvergedDefault(self, iteration, norm, reason, inner);
  };
  ok(KSPSetConvergenceTest(ksp, wrapper, context, KSPConvergedDefaultDestroy));
  const Solved solved = solve(ksp, a.times(exact));
  EXPECT_EQ(solved.reason, KSP_CONVERGED_RTOL);
  EXPECT_TRUE(has_properties(ksp, "norm_changes=1"));
  EXPECT_LE(error_of(solved), 1e-8);
}

TEST_P(DefaultTest, ACustomTestWithALooserToleranceGetsThatInBothNorms) {
  const SparseRows a = with_penalty(1e30);
  const Entries b = a.times(exact);
  double limit = 1e-6 * norm_of(b);
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi", "-ksp_rtol 1e-20");
  const auto below = [](KSP, PetscInt, PetscReal norm, KSPConvergedReason* reason, void* context) -> PetscErrorCode {
    *reason = norm <= *static_cast<double*>(context) ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
    return 0;
  };
  ok(KSPSetConvergenceTest(ksp, below, &limit, nullptr));
  const Solved solved = solve(ksp, b);
  EXPECT_EQ(solved.reason, KSP_CONVERGED_ATOL);
  EXPECT_LE(error_of(solved), 1e-3);
}

TEST_P(DefaultTest, ReasonsThatClaimNoToleranceStand) {
  const SparseRows a = with_penalty(1e30);
  const Entries b = a.times(exact);
  for (const char* options : {"-ksp_max_it 5 -ksp_converged_maxits", "-ksp_max_it 5 -ksp_convergence_test skip"}) {
    EXPECT_EQ(solve(a, b, "mxpcg", "jacobi", options).reason, KSP_CONVERGED_ITS) << options;
  }
  const Scoped<KSP> ksp = make_solver(make_mat(grid), "mxpcg", "jacobi");
  const auto give_up = [](KSP, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void*) -> PetscErrorCode {
    *reason = iteration == 3 ? KSP_DIVERGED_DTOL : KSP_CONVERGED_ITERATING;
    return 0;
  };
  ok(KSPSetConvergenceTest(ksp, give_up, nullptr, nullptr));
  const Solved stopped = solve(ksp, ones);
  EXPECT_EQ(stopped.reason, KSP_DIVERGED_DTOL);
  EXPECT_EQ(stopped.iterations, 3);
}

TEST_P(DefaultTest, APreconditionerThatVariesGoesBackToTheRight) {
  const SparseRows a = with_penalty(1e6);
  const Entries b = a.times(exact);
  const Solved solved = solve(a, b, "mxpgmres", "ksp", "-ksp_rtol 1e-8 -ksp_ksp_max_it 3 -ksp_pc_type jacobi");
  expect_solved(a, b, solved, 1e-8);
  EXPECT_LE(error_of(solved), 1e-6);
}

/// Finite differences leave an error near 1e-8 in each product.
TEST_P(DefaultTest, AMatrixFreeJacobianEndsAtItsOwnAccuracyInBothNorms) {
  const Scoped<Mat> matrix = make_mat(grid, MATAIJ);
  const auto function = [](void* linear, Vec x, Vec y) { return MatMult(static_cast<Mat>(linear), x, y); };
  Scoped<Vec> base;
  Scoped<Mat> jacobian;
  PetscInt rows = 0;
  ok(MatCreateVecs(matrix, base.out(), nullptr));
  scatter(ones, base);
  ok(MatGetLocalSize(matrix, &rows, nullptr));
  ok(MatCreateMFFD(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, jacobian.out()));
  ok(MatMFFDSetFunction(jacobian, function, static_cast<Mat>(matrix)));
  ok(MatMFFDSetBase(jacobian, base, nullptr));
  for (const std::string& method : symmetric_methods) {
    for (const char* rtol : {"-ksp_rtol 1e-8", "-ksp_rtol 1e-12"}) {
      const Scoped<KSP> ksp = make_solver(jacobian, method, "bjacobi", rtol);
      ok(KSPSetOperators(ksp, jacobian, matrix));
      const Solved solved = solve(ksp, grid.times(exact));
      EXPECT_GT(solved.reason, 0) << method << " " << rtol;
      EXPECT_LE(error_of(solved), 1e-5) << method << " " << rtol;
    }
  }
}

/// The first true residual is 1e30 times b, far beyond the divergence tolerance.
TEST_P(DefaultTest, AGuessThatViolatesAPenalizedConditionDoesNotDiverge) {
  const SparseRows a = with_penalty(1e30);
  Entries x = exact;
  for (int i = 0; i < a.size(); i += 7) x[i] = 0;
  const Entries b = a.times(x);
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    const Solved solved = solve(make_solver(make_mat(a), method, "jacobi"), b, ones);
    expect_solved(a, b, solved);
    EXPECT_LE(distance(solved.x, x), 1e-8 * norm_of(x));
  }
}

TEST_P(DefaultTest, ScaledRowsCostGmresFewIterations) {
  Entries rows = random_entries(grid.size(), 2);
  for (Scalar& entry : rows) entry = std::pow(10, 3 * real_part(entry)) * phase(imaginary_part(entry));
  const SparseRows a = grid.scaled(rows, ones);
  const Entries b = a.times(exact);
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpgmres", "jacobi");
  const Solved solved = solve(ksp, b);
  expect_solved(a, b, solved);
  EXPECT_GE(number_of(ksp, "norm_changes"), 1);
  EXPECT_LE(error_of(solved), 1e-8);
  // It takes a cycle or two for the unpreconditioned norm to prove misleading.
  EXPECT_LE(solved.iterations, 2 * 30 + solve(a, b, "gmres", "jacobi").iterations);
}

TEST_P(DefaultTest, ARightHandSideWhoseSquaresOverflowIsNotAcceptedAtOnce) {
  for (const double size : {1e160, 1e300}) {
    const Entries b = grid.scaled(Entries(grid.size(), size), ones).times(exact);
    for (const std::string& method : symmetric_methods) {
      for (const char* options : {"", "-ksp_norm_type unpreconditioned", "-pc_type mxplu"}) {
        SCOPED_TRACE(text(method, " ", options));
        expect_solved(grid, b, solve(make_solver(make_mat(grid), method, "jacobi", options), b, ones));
      }
    }
  }
}

TEST_P(DefaultTest, AZeroRightHandSideTakesAGuessToZero) {
  for (const std::string& method : symmetric_methods) {
    for (const char* pc : {"jacobi", "mxplu"}) {
      const Solved solved = solve(make_solver(make_mat(grid), method, pc), Entries(grid.size()), ones);
      EXPECT_GT(solved.reason, 0) << method << " " << pc;
      EXPECT_LE(norm_of(solved.x), 1e-8 * norm_of(ones)) << method << " " << pc;
    }
  }
}

}  // namespace
}  // namespace mxp::test
