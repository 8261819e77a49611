// Which format a factorization runs in, forced and by its own choice.
#include "api/error.hpp"
#include "formats/format.hpp"
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

using testing::Contains;

using DenseEscalationTest = DenseTest;

/// One property of each path that the updates took, or of those in one format. The path with most flops comes first.
std::vector<std::string> of_updates(KSP ksp, const char* key, const std::string& format = "") {
  std::vector<std::string> values;
  for (int k = 0; k < number_of(ksp, "pc.updates"); ++k) {
    const std::string prefix = text("pc.update.", k, '.');
    if (format.empty() || property_of(ksp, prefix + "format") == format)
      values.push_back(property_of(ksp, prefix + key));
  }
  return values;
}

TEST_P(DenseEscalationTest, EveryForcedFormatRunsAllUpdatesAndSolvesTheBoundaryIntegralProblem) {
  const Entries a("bie", GetParam().gpu ? 700 : 200);
  for (const Format format : all_formats) {
    const std::string name = name_of(format);
    const Scoped<KSP> ksp = expect_solved(a, "-ksp_type mxpir -pc_type mxplu -pc_mxp_format " + name);
    EXPECT_TRUE(has_properties(ksp, text("pc.format=", name, " pc.chosen_by=option pc.escalations=0")));
    EXPECT_THAT(of_updates(ksp, "format"), testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(name)));
    const bool needs_tensor_cores = uses_tensor_cores() && format != Format::fp64 && format != Format::fp32;
    EXPECT_THAT(of_updates(ksp, "tensor_cores"), testing::Each(needs_tensor_cores ? "1" : "0")) << name;
  }
}

TEST_P(DenseEscalationTest, ForcedScalingsPickTheirKernels) {
  const Entries a("bie", GetParam().gpu ? 700 : 200);
  for (const std::string format : {"fp16", "e4m3"}) {
    for (const std::string scaling : {"tile", "vector"}) {
      const Scoped<KSP> ksp = expect_solved(
          a, text("-ksp_type mxpir -pc_type mxplu -pc_mxp_format ", format, " -pc_mxp_scaling ", scaling));
      EXPECT_THAT(of_updates(ksp, "scaling"), Contains(scaling));
      if (uses_tensor_cores() && scaling == "tile") {
        EXPECT_THAT(of_updates(ksp, "kernel"), Contains(testing::AnyOf("mma.sync", "wgmma")));
      }
    }
  }
}

TEST_P(DenseEscalationTest, TheSetterForcesAFormatToo) {
  const Entries a("bie", 150);
  const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[0]);
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  ok(PCMxpSetFormat(pc, "bf16"));
  expect_solved(ksp, a);
  EXPECT_TRUE(has_properties(ksp, "pc.update.0.format=bf16 pc.update.0.share=1"));
}

TEST_P(DenseEscalationTest, AnIllConditionedMatrixEscalatesToFp64AndTheNextStartsThere) {
  for (const std::string& route : routes("lu")) {
    const Entries a("graded", 260, 1e12), next("graded", 260, 1e11, 1);
    const Scoped<Mat> matrix = make_matrix(a);
    const Scoped<KSP> ksp = make_ksp(matrix, route);
    EXPECT_LE(expect_solved(ksp, a).iterations, 20);
    EXPECT_TRUE(has_properties(ksp, "pc.first_format=fp32 pc.format=fp64 pc.escalated_by=slow_refinement"));
    set_values(matrix, next.values);
    EXPECT_LE(expect_solved(ksp, next).iterations, 2);
    EXPECT_TRUE(has_properties(ksp, "pc.format=fp64 pc.chosen_by=history pc.escalations=0"));
  }
}

TEST_P(DenseEscalationTest, GmresSparesFactorsOnWhichClassicalRefinementIsSlow) {
  const Entries a("graded", 200, 1e7);
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> ksp = expect_solved(a, route);
    EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.escalations=0")) << route;
    // The other routes refine in the same way, inside the preconditioner.
    if (route == routes("lu")[0]) {
      EXPECT_TRUE(has_properties(ksp, "method=gmres"));
    }
  }
}

TEST_P(DenseEscalationTest, ABlockOfRightHandSidesEscalatesToo) {
  const Entries a("graded", 150, 1e11);
  Vector b;
  for (unsigned k = 0; k < 6; ++k) {
    for (const Scalar entry : a.times(random_vector(a.n, k))) b.push_back(entry);
  }
  const Scoped<Mat> x = make_block(a.n, 6, b);
  const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[1]);
  ok(KSPMatSolve(ksp, make_block(a.n, 6, b), x));
  const Vector solutions = values_of(x);
  EXPECT_LE(backward_excess(a, Vector(b.end() - a.n, b.end()), Vector(solutions.end() - a.n, solutions.end())), 1);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp64"));
}

TEST_P(DenseEscalationTest, ManyColumnsGetFp64FactorsOnlyWhereRefinementIsSlow) {
  if (GetParam().gpu) GTEST_SKIP() << "at this order, a GPU needs far more solves to repay FP64 factors";
  for (const std::string& route : routes("lu")) {
    for (const double condition : {1e1, 1e6}) {
      const Entries a("graded", 150, condition);
      const Vector b = random_vector(a.n * 600);
      const Scoped<Mat> x = make_block(a.n, 600, b);
      const Scoped<KSP> ksp = make_ksp(make_matrix(a), route);
      ok(KSPMatSolve(ksp, make_block(a.n, 600, b), x));
      expect_block_solved(a, b, x);
      EXPECT_TRUE(has_properties(ksp, condition > 10 ? "pc.format=fp64 pc.escalated_by=many_solves" : "pc.format=fp32"))
          << route;
    }
  }
}

TEST_P(DenseEscalationTest, ManyColumnsDeflateSmallSingularValuesThatStandApart) {
  if (ranks_in() > 1) GTEST_SKIP() << "the blocks of several ranks are too narrow";
  constexpr int n = 300, columns = 256;
  const auto solved = [](const Entries& a, int count) {
    const Vector b = random_vector(a.n * count);
    const Scoped<Mat> x = make_block(a.n, count, b);
    Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[1] + " -pc_mxp_format fp32");
    ok(KSPMatSolve(ksp, make_block(a.n, count, b), x));
    expect_block_solved(a, b, x);
    return ksp;
  };
  Entries even("dominant", n);
  for (int i = 0; i < n; ++i) even(i, 7) *= 1e-5;  // which only changes the unit of an unknown
  EXPECT_TRUE(has_properties(solved(even, columns), "pc.refinement.deflated=0"));
  for (const char* name : {"gauss", "rowscaled"}) {
    Entries a(name, n);
    for (int i = 0; i < n; ++i) a(i, 1) = a(i, 0) + 1e-3 * a(i, 1);
    const Scoped<KSP> few = solved(a, columns / 2), many = solved(a, columns);
    EXPECT_TRUE(has_properties(few, "pc.refinement.deflated=0"));
    EXPECT_TRUE(has_properties(many, "pc.refinement.deflated=32 pc.refinement.columns_alone=0"));
    EXPECT_LT(number_of(many, "pc.refinement.steps"), number_of(few, "pc.refinement.steps")) << name;
  }
}

TEST_P(DenseEscalationTest, ManySlowSolvesGetFp64FactorsUnlessTheFormatIsForced) {
  if (GetParam().gpu) GTEST_SKIP() << "at this order, a GPU needs far more solves to repay FP64 factors";
  const Entries a("graded", 300, 1e5);
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> free = expect_solved(a, route), forced = expect_solved(a, route + " -pc_mxp_format fp32");
    EXPECT_TRUE(has_properties(free, "pc.format=fp32")) << route;
    for (int solves = 0; solves < 8; ++solves) {
      expect_solved(free, a);
      expect_solved(forced, a);
    }
    EXPECT_TRUE(has_properties(free, "pc.format=fp64 pc.escalated_by=many_solves pc.escalations=1")) << route;
    EXPECT_TRUE(has_properties(forced, "pc.format=fp32")) << route;
  }
}

TEST_P(DenseEscalationTest, FactorsOfAnotherMatrixStayInFp32HoweverManyStepsTheyTake) {
  const Entries near("dominant", 200);
  Entries a = near;
  for (int i = 0; i < a.n; ++i) a(i, i) *= 1 + 0.01 * std::sin(i);
  const Scoped<Mat> pmat = make_matrix(near);
  const Scoped<KSP> ksp = make_ksp(pmat, routes("lu")[0] + " -ksp_rtol 1e-15");
  ok(KSPSetOperators(ksp, make_matrix(a), pmat));
  for (int solves = 0; solves < 6; ++solves) EXPECT_GT(expect_solved(ksp, a).iterations, 5);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.escalations=0"));
}

TEST_P(DenseEscalationTest, AForcedFormatThatStallsGivesANegativeReason) {
  const Entries a("graded", 400, 1e12);
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), route + " -pc_mxp_format bf16");
    EXPECT_LT(solve(ksp, a.times(random_vector(a.n))).reason, 0) << route;
    EXPECT_TRUE(has_properties(ksp, "pc.format=bf16"));
  }
}

TEST_P(DenseEscalationTest, AShiftRestoresTheDefinitenessThatRoundingTakes) {
  Entries a("matern", 300);
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < a.n; ++j) a(i, j) = i < 3 && j < 3 ? 1 + 1e-9 * (i == j) : i < 3 || j < 3 ? 0 : a(i, j);
  }
  const Scoped<KSP> ksp = expect_solved(a, "-ksp_type mxpir -pc_type mxpcholesky -pc_mxp_format fp32");
  EXPECT_TRUE(has_properties(ksp, "pc.factorization=cholesky"));
  EXPECT_GT(number_of(ksp, "pc.shift"), 0);
}

TEST_P(DenseEscalationTest, LargeMatricesStartInTheFormatThatTheirDiagonalAllows) {
  if (!uses_tensor_cores()) GTEST_SKIP() << "without Tensor Cores every matrix starts in FP32";
  const auto solved = [](const char* name, const char* method) {
    return expect_solved(Entries(name, 4100), routes(method)[0] + " -pc_mxp_grid_rows 1 -pc_mxp_grid_block 1024");
  };
  const auto chosen = [](const char* format) {
    return text("pc.format=", format, " pc.chosen_by=survey pc.escalations=0");
  };
  const Scoped<KSP> general = solved("gauss", "lu");
  EXPECT_TRUE(has_properties(general, chosen("fp16x2") + " pc.unpivoted_panels=0"));
  EXPECT_THAT(of_updates(general, "tensor_cores", "fp16x2"), Contains("1"));
  if (ranks_in() == 1) {  // several ranks have smaller updates
    EXPECT_TRUE(has_properties(general, "pc.update.0.format=fp16x2 pc.update.0.tensor_cores=1"));
    EXPECT_GT(number_of(general, "pc.updates_aside"), 20);
  }
  constexpr int panels = has_complex_scalars ? 65 : 33;
  EXPECT_TRUE(has_properties(solved("bie", "lu"),
                             text(chosen("fp16"), " pc.unpivoted_panels=", panels, " pc.panels=", panels)));
  EXPECT_TRUE(has_properties(solved("matern", "cholesky"), chosen("fp16x2")));
}

TEST_P(DenseEscalationTest, TheSurveyWritesTheWorkingCopyOnlyWhereItsScalesAreRight) {
  if (!GetParam().gpu || ranks_in() > 1) GTEST_SKIP() << "it takes one rank with a GPU";
  const auto properties = [](const Entries& a, const char* method, const char* expected) {
    return has_properties(expect_solved(a, routes(method)[0]), text("pc.escalations=0 ", expected));
  };
  Entries a("dominant", 4100), definite("matern", 4100);
  EXPECT_TRUE(properties(a, "lu", "pc.early_copy=1"));
  EXPECT_TRUE(properties(Entries("rowscaled", 4100), "lu", "pc.early_copy=1"));
  a(700, 3) = 1e30;
  EXPECT_TRUE(properties(a, "lu", "pc.early_copy=0"));
  EXPECT_TRUE(properties(definite, "cholesky", "pc.early_copy=1 pc.factorization=cholesky"));
  definite(9, 9) = -1;
  EXPECT_TRUE(properties(definite, "cholesky", "pc.early_copy=0 pc.factorization=lu"));
}

TEST_P(DenseEscalationTest, AGeneralMatrixInHostMemoryIsFactoredDuringItsUpload) {
  if (!uses_tensor_cores() || ranks_in() > 1) GTEST_SKIP() << "it takes one rank with Tensor Cores";
  const auto was_factored_then = [](const Entries& a) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a, MATSEQDENSE, 3), routes("lu")[0]);
    EXPECT_LE(expect_solved(ksp, a).iterations, 9);
    EXPECT_TRUE(has_properties(ksp, "pc.escalations=0"));
    return number_of(ksp, "pc.during_upload") == 1;
  };
  Entries a("rowscaled", 8200);
  EXPECT_TRUE(was_factored_then(a));
  a(700, 3) *= 1e4;
  EXPECT_FALSE(was_factored_then(a)) << "the sample misses that entry";
  EXPECT_FALSE(was_factored_then({"dominant", 8200}));
}

TEST_P(DenseEscalationTest, AStrongDiagonalThatNeedsPivotingAfterAllGetsItInTheSameFormat) {
  if (!uses_tensor_cores() || ranks_in() > 1) GTEST_SKIP() << "only the CUDA kernels of one rank leave out the search";
  Entries a("dominant", 2100);
  a(1500, 1501) = a(1501, 1500) = a(1501, 1501) = a(1501, 1502) = a(1500, 1500);  // so that pivot 1501 nearly cancels
  a(1502, 1501) = a(1500, 1500);
  const Scoped<KSP> ksp = expect_solved(a, routes("lu")[0]);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp16 pc.escalations=0 pc.unpivoted_panels=0"));
}

TEST_P(DenseEscalationTest, LookAheadGivesFactorsAsGoodAsAny) {
  if (!uses_tensor_cores() || ranks_in() > 1) GTEST_SKIP() << "only the CUDA kernels of one rank use a side stream";
  const auto expect_solved_in = [](const Entries& a, const char* method, int most_iterations, const char* properties) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(method)[0]);
    EXPECT_LE(expect_solved(ksp, a).iterations, most_iterations) << properties;
    EXPECT_TRUE(has_properties(ksp, text("pc.chosen_by=survey pc.escalations=0 ", properties)));
  };
  constexpr int n = 16400;
  expect_solved_in({"gauss", n}, "lu", 9,
                   "pc.format=fp16x2 pc.look_ahead.threshold_panels=11 pc.look_ahead.restored_panels=0");
  expect_solved_in({"matern", n}, "cholesky", 6, "pc.format=fp16x2 pc.look_ahead.solves=8");
  Entries a("dominant", n);
  expect_solved_in(a, "lu", 4, "pc.format=e4m3 pc.look_ahead.solves_by_inverses=16");
  for (int i = 0; i < n; ++i) std::swap(a(i, 3000), a(i, n - 1));
  expect_solved_in(a, "lu", 4, "pc.format=fp16x2 pc.look_ahead.threshold_panels=2 pc.look_ahead.restored_panels=1");
}

MXP_ON_EVERY_TARGET(DenseEscalationTest);

}  // namespace
}  // namespace mxp::test
