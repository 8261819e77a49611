// Bad input ends promptly with the right reason on all ranks, and leaves the KSP fit for the next solve.
#include <cmath>

#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

class BadInput : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 5).with_phases();
  const Entries b = random_entries(a.size(), 1);
};
MXP_ON_EVERY_TARGET(BadInput);

TEST_P(BadInput, NanAndInfAreReportedAndForgotten) {
  for (const std::string& method : symmetric_methods) {
    for (const Scalar poison : non_finite_scalars()) {
      SCOPED_TRACE(testing::Message() << method << " " << poison);
      const Scoped<Mat> matrix = make_mat(a);
      const Scoped<KSP> ksp = make_solver(matrix, method, "jacobi");
      Entries bad_b = b;
      bad_b[3] = poison;
      EXPECT_EQ(solve(ksp, bad_b).reason, KSP_DIVERGED_NANORINF);
      EXPECT_EQ(solve(ksp, b, bad_b).reason, KSP_DIVERGED_NANORINF);

      for (const int column : {3, 4}) {
        SparseRows bad_a = a;
        bad_a.rows[3][column] = poison;
        set_values(matrix, bad_a);
        const Solved solved = solve(ksp, b);
        EXPECT_EQ(solved.reason, KSP_DIVERGED_NANORINF);
        EXPECT_LE(solved.iterations, 2);
      }
      set_values(matrix, a);
      expect_solved(a, b, solve(ksp, b));
    }
  }
}

TEST_P(BadInput, CgNamesWhatIsIndefinite) {
  SparseRows shifted = a, mixed = a;
  for (int i = 0; i < a.size(); ++i) {
    shifted.rows[i][i] *= 0.5;
    mixed.rows[i][i] *= i % 2 ? -1 : 1;
  }
  EXPECT_EQ(solve(shifted, b, "mxpcg", "jacobi").reason, KSP_DIVERGED_INDEFINITE_MAT);
  EXPECT_EQ(solve(shifted, b, "mxpcg", "none").reason, KSP_DIVERGED_INDEFINITE_MAT);

  const Scoped<Mat> amat = make_mat(a), pmat = make_mat(mixed);
  const Scoped<KSP> ksp = make_solver(amat, "mxpcg", "jacobi");
  ok(KSPSetOperators(ksp, amat, pmat));
  EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_INDEFINITE_PC);
}

TEST_P(BadInput, AnInconsistentSingularSystemFailsPromptly) {
  const SparseRows neumann = named("neumann", 5);
  Entries inconsistent = b, real = b;
  for (int i = 0; i < neumann.size(); ++i) real[i] = real_part(inconsistent[i] += 1);
  for (const std::string& method : symmetric_methods) {
    // BiCGStab ends at a near breakdown, which complex inner products seldom meet.
    const bool may_wander = has_complex_scalars && method == "mxpbcgs";
    if (may_wander) {
      EXPECT_LT(solve(neumann, inconsistent, method, "jacobi").reason, 0);
    }
    const Solved solved = solve(neumann, may_wander ? real : inconsistent, method, "jacobi");
    EXPECT_LT(solved.reason, 0) << method;
    EXPECT_LT(solved.iterations, 1000) << method;
  }
}

TEST_P(BadInput, AZeroRightHandSideGivesZero) {
  for (const std::string& method : symmetric_methods) {
    const Solved solved = solve(a, Entries(a.size()), method, "jacobi");
    EXPECT_GT(solved.reason, 0);
    EXPECT_EQ(norm_of(solved.x), 0);
  }
}

TEST_P(BadInput, ScaleAndSignDoNotMatter) {
  const Entries ones(a.size(), 1);
  for (const auto& [of_a, of_b] : {std::pair{1e60, 1e60}, {1e-60, 1e-60}, {1e60, 1e-60}, {-1e-60, 1.0}, {1.0, 1e200}}) {
    const SparseRows scaled = a.scaled(ones, Entries(a.size(), of_a));
    Entries rhs = b;
    for (Scalar& entry : rhs) entry *= of_b;
    for (const char* method : {"mxpcg", "mxpgmres", "mxpbcgs"}) {
      for (const char* pc : {"jacobi", "none", "mxpchebyshev", "mxpjacobi -pc_mxp_block_size 3"}) {
        SCOPED_TRACE(testing::Message() << method << " " << pc << " " << of_a << " " << of_b);
        const Solved solved = solve(scaled, rhs, method, pc);
        expect_solved(scaled, rhs, solved);
        EXPECT_STREQ(solved.info.format, "fp32");
      }
    }
  }
}

TEST_P(BadInput, ARectangularMatrixIsAnError) {
  Scoped<Mat> matrix;
  Scoped<Vec> x, rhs;
  ok(MatCreateAIJ(PETSC_COMM_WORLD, 3, 2, PETSC_DECIDE, PETSC_DECIDE, 1, nullptr, 0, nullptr, matrix.out()));
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatCreateVecs(matrix, x.out(), rhs.out()));
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "none");
  EXPECT_THAT(error_of([&] { return KSPSolve(ksp, rhs, x); }), testing::HasSubstr("must be square"));
}

}  // namespace
}  // namespace mxp::test
