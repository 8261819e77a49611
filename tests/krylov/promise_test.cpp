// A positive reason means that the true residual meets the tolerance, at about native PETSc's cost in iterations.
#include <cmath>
#include <random>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;
using Promise = KrylovTest;
MXP_ON_EVERY_TARGET(Promise);

TEST_P(Promise, EachMethodSolvesInFp32WithAboutItsTwinsIterations) {
  for (const auto& [problem, method, twin] : {std::tuple{"diffusion7", "mxpcg", "cg"},
                                              {"diffusion27", "mxpcg", "cg"},
                                              {"convection", "mxpgmres", "gmres"},
                                              {"convection", "mxpbcgs", "bcgs"}}) {
    for (const char* pc : {"jacobi", "none"}) {
      SCOPED_TRACE(std::string(method) + " " + pc);
      const SparseRows a = named(problem, 7).with_phases();
      const Entries b = a.times(random_entries(a.size(), 1));
      const Solved solved = solve(a, b, method, pc);
      expect_solved(a, b, solved);
      EXPECT_STREQ(solved.info.format, "fp32");
      EXPECT_LE(solved.iterations, 1.5 * solve(a, b, twin, pc, "-ksp_norm_type unpreconditioned").iterations);
    }
  }
}

TEST_P(Promise, TheViewAndThePropertiesNameThePathThatRan) {
  const SparseRows a = named("diffusion7", 7);
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi");
  solve(ksp, random_entries(a.size(), 1));
  EXPECT_TRUE(has_properties(ksp, "method=cg vectors=fp32 rounded.format=fp32 product=plugin preconditioner=folded"));
  EXPECT_TRUE(has_properties(ksp, text("backend=", GetParam().backend_name(), " rounded.kernels=",
                                       name_of(kernel_family()), " graph=", GetParam().gpu && ranks_in() == 1)));
  const std::string view = view_of(ksp);
  EXPECT_THAT(view, HasSubstr(std::string("back end: ") + GetParam().backend_name()));
  EXPECT_THAT(view, HasSubstr("rounded operator: fp32 values"));
  EXPECT_THAT(view, HasSubstr("folded into the rounded operator"));
  EXPECT_EQ(view.find("-mxp_kernels portable") != std::string::npos, GetParam().is_portable()) << view;
  EXPECT_EQ(view.find("CUDA graph") != std::string::npos, GetParam().gpu && ranks_in() == 1) << view;
}

TEST_P(Promise, AutoEscalatesWhereFp32CannotConvergeAndStaysThere) {
  const SparseRows a = beam(200).with_phases();
  const Entries b = a.times(random_entries(a.size(), 2));
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi", "-ksp_rtol 1e-12");
  const Solved first = solve(ksp, b);
  expect_solved(a, b, first, 1e-12);
  EXPECT_EQ(first.info.climbs, 1);
  EXPECT_STREQ(first.info.format, "fp64");
  EXPECT_EQ(solve(ksp, b).info.climbs, 0);
}

TEST_P(Promise, EveryFormatCanBeForcedOnAnEasySystem) {
  const SparseRows a = random_graph(150, 3, 8).with_phases();
  const Entries b = random_entries(a.size(), 3);
  for (const std::string format :
       {"fp64", "fp32", "fp16", "bf16", "e4m3", "e5m2", "mxfp8", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "mxint8"}) {
    for (const char* method : {"mxpcg", "mxpgmres"}) {
      SCOPED_TRACE(format + " " + method);
      const Solved solved = solve(a, b, method, "jacobi", "-ksp_mxp_format " + format);
      expect_solved(a, b, solved);
      EXPECT_EQ(solved.info.format, format);
    }
  }
}

TEST_P(Promise, AForcedFormatThatStallsFailsAndNeverEscalates) {
  const SparseRows a = beam(60).scaled(random_entries(60, 4), random_entries(60, 4));
  for (const char* method : {"mxpcg", "mxpgmres", "mxpbcgs"}) {
    const Solved solved = solve(a, random_entries(60, 5), method, "jacobi", "-ksp_mxp_format bf16 -ksp_max_it 600");
    EXPECT_LT(solved.reason, 0) << method;
    EXPECT_EQ(solved.info.climbs, 0);
  }
}

TEST_P(Promise, AnUnreachableToleranceEndsPromptlyAtTheAttainableAccuracy) {
  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 6);
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    const Scoped<KSP> ksp = make_solver(make_mat(a), method, "jacobi", "-ksp_rtol 1e-30");
    const Solved solved = solve(ksp, b);
    EXPECT_EQ(solved.reason, KSP_CONVERGED_HAPPY_BREAKDOWN);
    EXPECT_TRUE(solved.info.at_floor);
    EXPECT_LE(a.relative_residual(b, solved.x), 2e-15);
    EXPECT_LE(solved.iterations, 3 * solve(a, b, method, "jacobi").iterations);
  }
}

TEST_P(Promise, RoundingErrorsAboveAThousandthOfBAreNoSolution) {
  const SparseRows a = random_graph(40, 7, 0);
  const Entries b = a.times(random_entries(a.size(), 7));
  for (const std::string& method : symmetric_methods) {
    const Solved solved =
        solve(make_solver(make_mat(a), method, "jacobi"), b, Entries(a.size(), from_parts<Scalar>(1e14, 1e14)));
    // Complex BiCGStab seldom breaks down, and may then wander until its iteration limit.
    if (has_complex_scalars && method == "mxpbcgs" && solved.reason == KSP_DIVERGED_ITS) continue;
    // Along the null space, CG's p . A p is a rounding error of either sign.
    if (method == "mxpcg" && solved.reason == KSP_DIVERGED_INDEFINITE_MAT) continue;
    EXPECT_EQ(solved.reason, KSP_DIVERGED_BREAKDOWN) << method << " " << KSPConvergedReasons[solved.reason];
  }
}

TEST_P(Promise, RandomSystemsNeverClaimWhatTheirResidualsDeny) {
  std::mt19937 random(8);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::vector<std::string> pcs{"none", "jacobi", "bjacobi", "mxpjacobi", "mxpchebyshev"};
  const int cases = ranks_in() == 1 ? 60 : 12;
  int converged = 0;
  for (int k = 0; k < cases; ++k) {
    const int size = 3 + static_cast<int>(random() % 70);
    const std::string method = pick(symmetric_methods), pc = pick(pcs);
    Entries scale = random_entries(size, random());
    const double spread = pick(std::array{0.0, 0.5, 3.0});
    for (Scalar& entry : scale) entry = std::pow(10, spread * real_part(entry));
    const double shift = pick(std::array{1.0, 1e-3, 1e-9}), skew = method == "mxpcg" || method == "mxpminres" ? 0 : 0.5;
    const SparseRows a = random_graph(size, random(), shift, skew).scaled(scale, scale).with_phases();
    const Entries b = a.times(random_entries(size, random()));
    const std::string rtol = pick(std::array{"1e-4", "1e-9", "1e-13"});
    SCOPED_TRACE(testing::Message() << "case " << k << ": " << method << " " << pc << " " << rtol);

    const Solved solved =
        solve(a, b, method, pc, text("-ksp_max_it 300 -ksp_rtol ", rtol, k % 2 ? " -ksp_mxp_copy auto" : ""));
    if (solved.reason == KSP_CONVERGED_RTOL) {
      EXPECT_LE(a.relative_residual(b, solved.x), 1.05 * std::stod(rtol));
      ++converged;
    } else if (solved.reason > 0) {
      EXPECT_TRUE(solved.info.at_floor);
      EXPECT_LE(a.relative_residual(b, solved.x), 1e-3);
    }
  }
  EXPECT_GE(converged, 2 * cases / 3);
}

}  // namespace
}  // namespace mxp::test
