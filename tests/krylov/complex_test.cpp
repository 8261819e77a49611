// What only complex scalars have: two kinds of symmetry, and numbers that are large in one part or in both.
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

class ComplexScalars : public KrylovTest {
 protected:
  void SetUp() override {
    MXP_SKIP_IF_REAL();
    KrylovTest::SetUp();
  }

  static std::vector<Real> history_of(KSP ksp, const SparseRows& a, const Entries& b, int& iterations) {
    std::vector<Real> history(4);
    ok(KSPSetResidualHistory(ksp, history.data(), 4, PETSC_TRUE));
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved, 1e-8);
    iterations = solved.iterations;
    return history;
  }

  const Entries b = random_entries(7 * 7 * 7, 1);
};
MXP_ON_EVERY_TARGET(ComplexScalars);

TEST_P(ComplexScalars, EachMethodTakesTheStepsOfItsTwin) {
  // PETSc's CG gives up once the real part of p^T A p changes sign, so it needs a system that is nearly real.
  SparseRows damped = named("diffusion7", 7);
  for (int i = 0; i < damped.size(); ++i) damped.rows[i][i] *= from_parts<Scalar>(1, 0.002);
  const SparseRows magnetic = named("magnetic", 7), helmholtz = named("helmholtz", 7);
  for (const auto& [a, method] : {std::pair<SparseRows, std::string>{magnetic, "cg"},
                                  {damped, "cg -ksp_cg_type symmetric"},
                                  {helmholtz, "gmres"},
                                  {helmholtz, "bcgs"}}) {
    Entries rhs = b;
    if (method.ends_with("symmetric")) {
      for (Scalar& entry : rhs) entry = real_part(entry);
    }
    const Scoped<Mat> matrix = make_mat(a);
    for (const std::string norm : {"unpreconditioned", "preconditioned", "natural"}) {
      if (norm == "natural" && method != "cg") continue;
      for (const char* pc : {"jacobi", "bjacobi"}) {
        int natives = 0, iterations = 0;
        const std::vector<Real> wanted =
            history_of(make_solver(matrix, method, pc, "-ksp_norm_type " + norm), a, rhs, natives);
        for (const std::string format : {"fp64", "fp32"}) {
          SCOPED_TRACE(text(method, " ", norm, " ", pc, " ", format));
          const Scoped<KSP> ksp =
              make_solver(matrix, "mxp" + method, pc, text("-ksp_norm_type ", norm, " -ksp_mxp_format ", format));
          EXPECT_THAT(history_of(ksp, a, rhs, iterations),
                      testing::Pointwise(testing::DoubleNear(1e-4 * wanted[0]), wanted));
          EXPECT_LE(iterations, format == "fp64" ? 1.1 * natives + 1 : 1.5 * natives);
          EXPECT_TRUE(has_properties(ksp, "product=plugin format=" + format));
          EXPECT_EQ(property_of(ksp, "hermitian"), method.starts_with("cg") ? text(method == "cg") : "");
        }
      }
    }
  }
}

TEST_P(ComplexScalars, SymmetricCgIsCocgWhereverItsInnerProductsPoint) {
  const SparseRows a = named("helmholtz", 7);
  Entries r = b, p(b.size());
  int steps = 0;
  for (Scalar last_rho = 1; norm_of(r) > 1e-10 * norm_of(b); ++steps) {
    Scalar rho = 0, curvature = 0;
    for (int i = 0; i < a.size(); ++i) rho += r[i] * r[i] / a.rows[i].at(i);
    for (int i = 0; i < a.size(); ++i) p[i] = r[i] / a.rows[i].at(i) + rho / last_rho * p[i];
    const Entries q = a.times(p);
    for (int i = 0; i < a.size(); ++i) curvature += p[i] * q[i];
    for (int i = 0; i < a.size(); ++i) r[i] -= rho / curvature * q[i];
    last_rho = rho;
  }
  const std::string options = "-ksp_cg_type symmetric -ksp_mxp_format fp64 -ksp_norm_type ";
  const Solved solved = solve(a, b, "mxpcg", "jacobi", options + "unpreconditioned");
  expect_solved(a, b, solved);
  EXPECT_NEAR(solved.iterations, steps, 2);
  expect_solved(a, b, solve(a, b, "mxpcg", "jacobi", options + "natural"), 1e-8);
}

TEST_P(ComplexScalars, CgFailsOnTheOtherKindOfSymmetryUntilItsTypeIsSet) {
  for (const auto& [problem, right, wrong] : {std::tuple{"magnetic", KSP_CG_HERMITIAN, KSP_CG_SYMMETRIC},
                                              {"helmholtz", KSP_CG_SYMMETRIC, KSP_CG_HERMITIAN}}) {
    SCOPED_TRACE(problem);
    const SparseRows a = named(problem, 7);
    const Scoped<Mat> matrix = make_mat(a);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi", "-ksp_max_it 150");
    ok(KSPCGSetType(ksp, wrong));
    EXPECT_LT(solve(ksp, b).reason, 0);
    ok(KSPCGSetType(ksp, right));
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, text("hermitian=", right == KSP_CG_HERMITIAN)));
  }
}

TEST_P(ComplexScalars, SbaijIsSymmetricUnlessItIsDeclaredHermitian) {
  for (const bool is_hermitian : {false, true}) {
    const SparseRows a = named(is_hermitian ? "magnetic" : "helmholtz", 7);
    const Scoped<Mat> matrix = make_mat(a, MATSBAIJ);
    if (is_hermitian) ok(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
    const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "jacobi");
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "format=fp32 product=plugin copy_dropped=0")) << is_hermitian;
    expect_solved(a.transposed(), b, solve(ksp, b, {}, true));
  }
}

TEST_P(ComplexScalars, AModulusWhoseSquareOverflowsOrUnderflowsDoesNoHarm) {
  const SparseRows grid = named("helmholtz", 7);
  const Entries ones(b.size(), 1);
  for (const double size : {1e200, 1e-200}) {
    for (const Scalar factor : {from_parts<Scalar>(0, size), from_parts<Scalar>(size, -size)}) {
      const SparseRows a = grid.scaled(Entries(b.size(), factor), ones);
      const Entries rhs = a.times(b);
      for (const char* method : {"mxpcg -ksp_cg_type symmetric", "mxpgmres", "mxpbcgs"}) {
        for (const char* pc : {"jacobi", "mxpjacobi -pc_mxp_block_size 3"}) {
          SCOPED_TRACE(text(method, " ", pc, " ", factor));
          const Solved solved = solve(a, rhs, method, pc);
          expect_solved(a, rhs, solved);
          EXPECT_LE(distance(solved.x, b), 1e-7 * norm_of(b));
        }
      }
    }
  }
}

}  // namespace
}  // namespace mxp::test
