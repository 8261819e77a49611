// Matrices and vectors that have no solution, or whose entries FP32 cannot hold.
#include <cmath>

#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

using DenseInputTest = DenseTest;

TEST_P(DenseInputTest, ABadMatrixFailsThePcAndTheNextGoodOneIsSolved) {
  const Entries good("matern", 150);
  const auto spoiled = [&](const auto& entry_of) {
    Entries a = good;
    for (int j = 0; j < a.n; ++j) {
      for (int i = 0; i < a.n; ++i) a(i, j) = entry_of(i, j);
    }
    return a;
  };
  for (const std::string method : {"lu", "cholesky"}) {
    const bool is_symmetric = method == "cholesky";  // which reads the lower triangle alone
    const Entries bad[] = {
        spoiled([&](int i, int j) { return i == 70 || (j == 70 && is_symmetric) ? 0 : good(i, j); }),
        spoiled([&](int i, int j) { return j == 149 || (i == 149 && is_symmetric) ? 0 : good(i, j); }),
        spoiled([&](int i, int j) { return i == 140 && j == 3 ? NAN : good(i, j); }),
        spoiled([&](int i, int j) { return i == 9 && j == 9 ? INFINITY : good(i, j); }),
        spoiled([](int, int) { return Scalar{1}; }),
        spoiled([&](int i, int j) { return good(i == 100 ? 5 : i, j == 100 ? 5 : j); })};
    for (const std::string& route : routes(method)) {
      const Scoped<Mat> matrix = make_matrix(good);
      const Scoped<KSP> ksp = make_ksp(matrix, route);
      for (const Entries& a : bad) {
        SCOPED_TRACE(route + ", matrix " + std::to_string(&a - bad));
        set_values(matrix, a.values);
        const KSPConvergedReason reason = solve(ksp, random_vector(a.n)).reason;
        EXPECT_LT(reason, 0) << view_of(ksp);
        if (&a - bad < 5 && &a - bad != 1) {  // the others may only show in refinement
          EXPECT_EQ(reason, KSP_DIVERGED_PC_FAILED);
        }
        set_values(matrix, good.values);
        expect_solved(ksp, good);
        EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.failure="));
      }
    }
  }
}

TEST_P(DenseInputTest, ABadRightHandSideDoesNotSpoilTheNext) {
  const Entries a("gauss", 80);
  Vector b = random_vector(a.n);
  parts_at(&b[7])[scalar_parts - 1] = NAN;
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), route);
    const Solved solved = solve(ksp, b);
    EXPECT_TRUE(solved.reason < 0 || !is_finite(solved.x[0])) << route;
    expect_solved(ksp, a);
    EXPECT_THAT(solve(ksp, Vector(a.n, 0)).x, testing::Each(Scalar{0}));
    EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.failure="));
  }
}

TEST_P(DenseInputTest, FailureIsAnErrorWhereTheUserAsksForThat) {
  Entries a("gauss", 10);
  for (int j = 0; j < a.n; ++j) a(4, j) = 0;
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), route + " -ksp_error_if_not_converged");
    EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), HasSubstr("singular"));
  }
}

TEST_P(DenseInputTest, AnIndefiniteMatrixGetsLuUnlessItIsDeclaredDefinite) {
  Entries a("matern", 140);
  for (int i = 0; i < a.n; ++i) a(i, i) = 0.5;
  for (const std::string& route : routes("cholesky")) {
    EXPECT_TRUE(has_properties(expect_solved(a, route), "pc.factorization=lu"));
    const Scoped<Mat> declared = make_matrix(a);
    ok(MatSetOption(declared, MAT_SPD, PETSC_TRUE));
    EXPECT_EQ(solve(make_ksp(declared, route), random_vector(a.n)).reason, KSP_DIVERGED_PC_FAILED);
  }
}

TEST_P(DenseInputTest, ScalesFarOutsideFp32GiveEveryEntryOfTheSolutionInFull) {
  struct Scales {
    double rows, row_spread, columns, column_spread;  ///< in decades
  };
  const Entries plain("dominant", 130);
  for (const Scales scales : {Scales{280, 0, 0, 0}, Scales{-280, 0, 0, 0}, Scales{0, 0, 200, 0}, Scales{0, 0, -200, 0},
                              Scales{0, 100, 0, 0}, Scales{0, 0, 0, 5}, Scales{0, 0, 0, 100}, Scales{0, 60, 0, 60}}) {
    Entries a = plain;
    Vector exact = random_vector(a.n), sizes(a.n);
    for (int j = 0; j < a.n; ++j) {
      sizes[j] = std::pow(10, -scales.columns - scales.column_spread * std::sin(j));
      exact[j] *= sizes[j];
      for (int i = 0; i < a.n; ++i)
        a(i, j) *= std::pow(10, scales.rows + scales.row_spread * std::cos(3 * i)) / sizes[j];
    }
    for (const std::string& route : routes("lu")) {
      const Scoped<KSP> ksp = make_ksp(make_matrix(a), route + " -ksp_atol 0");
      const Solved solved = solve(ksp, a.times(exact));
      SCOPED_TRACE(testing::Message() << scales.rows << ' ' << scales.row_spread << ' ' << scales.columns << ' '
                                      << scales.column_spread << '\n'
                                      << view_of(ksp));
      EXPECT_GT(solved.reason, 0);
      EXPECT_LE(forward_error(solved.x, exact, sizes), 1e-12);
    }
  }
}

TEST_P(DenseInputTest, UnsuitableMatricesAreRefusedInASentence) {
  const auto error_for = [](Mat matrix) {
    const Scoped<KSP> ksp = make_ksp(matrix, "-ksp_type preonly -pc_type mxplu");
    return error_of([&] { return KSPSetUp(ksp); });
  };
  EXPECT_THAT(error_for(make_block(3, 2, Vector(6, 1))), HasSubstr("square matrix, not 3 x 2"));
  Scoped<Mat> shell;
  ok(MatCreateShell(PETSC_COMM_SELF, 4, 4, 4, 4, nullptr, shell.out()));
  EXPECT_THAT(error_for(shell), HasSubstr("SELL matrix, not shell"));
}

MXP_ON_EVERY_TARGET(DenseInputTest);

}  // namespace
}  // namespace mxp::test
