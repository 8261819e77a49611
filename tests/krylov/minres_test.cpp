// MINRES on symmetric indefinite systems.
#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

class Minres : public KrylovTest {
 protected:
  static SparseRows helmholtz() {
    SparseRows a = named("diffusion7", 6);
    for (int i = 0; i < a.size(); ++i) a.rows[i][i] *= 0.7;
    return a.with_phases();
  }

  const SparseRows a = helmholtz();
  const Entries b = random_entries(a.size(), 1);
};
MXP_ON_EVERY_TARGET(Minres);

TEST_P(Minres, SolvesWhereCgCannotInAboutNativesIterations) {
  EXPECT_EQ(solve(a, b, "mxpcg", "jacobi").reason, KSP_DIVERGED_INDEFINITE_MAT);
  for (const char* pc : {"jacobi", "none"}) {
    const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpminres", pc);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved);
    EXPECT_TRUE(has_properties(ksp, "method=minres format=fp64 product=plugin restarts=0"));
    EXPECT_LE(solved.iterations, 1.15 * solve(a, b, "minres", pc).iterations) << pc;
  }
}

TEST_P(Minres, ItsRecurrenceGivesEachNormOfTheTrueResidual) {
  constexpr int steps = 9;
  for (const std::string norm : {"unpreconditioned", "preconditioned", "natural"}) {
    for (const std::string format : {"fp64", "fp32"}) {
      const std::string options = text("-ksp_norm_type ", norm, " -ksp_mxp_format ", format, " -ksp_max_it ");
      const Entries x = solve(a, b, "mxpminres", "jacobi", text(options, steps)).x, product = a.times(x);
      double squares = 0;
      for (int i = 0; i < a.size(); ++i) {
        const double weight = std::pow(real_part(a.rows[i].at(i)), norm == "natural"          ? -1
                                                                   : norm == "preconditioned" ? -2
                                                                                              : 0);
        squares += weight * squared_abs(b[i] - product[i]);
      }
      std::vector<Real> history(2 * steps);
      const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpminres", "jacobi", text(options, steps + 3));
      ok(KSPSetResidualHistory(ksp, history.data(), 2 * steps, PETSC_TRUE));
      solve(ksp, b);
      EXPECT_NEAR(history[steps] / std::sqrt(squares), 1, 1e-5) << norm << " " << format;
    }
  }
}

TEST_P(Minres, TheScaleOfTheMatrixDoesNotMatter) {
  for (const double scale : {1e-60, 1e60}) {
    const SparseRows scaled = a.scaled(Entries(a.size(), scale), Entries(a.size(), 1));
    for (const char* pc : {"jacobi", "none"}) expect_solved(scaled, b, solve(scaled, b, "mxpminres", pc));
  }
}

TEST_P(Minres, NamesAnIndefinitePreconditioner) {
  SparseRows mixed = a;
  for (int i = 0; i < a.size(); i += 2) mixed.rows[i][i] *= -1;
  EXPECT_EQ(solve(mixed, b, "mxpminres", "jacobi").reason, KSP_DIVERGED_INDEFINITE_PC);
}

}  // namespace
}  // namespace mxp::test
