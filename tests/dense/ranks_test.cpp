// What only several ranks have: grids, layouts, communicators, and faults that one rank meets alone.
#include <cmath>
#include <random>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

class DenseRanksTest : public DenseTest {
 protected:
  static int least_block() { return uses_tensor_cores() ? 128 / scalar_parts : 32; }
  /// The options for each grid of the world's ranks, with the smallest blocks.
  static std::vector<std::pair<std::string, std::string>> grids_and_their_properties() {
    std::vector<std::pair<std::string, std::string>> grids;
    for (int p = 1; p <= ranks_in(); ++p) {
      if (ranks_in() % p != 0) continue;
      grids.emplace_back(text(" -pc_mxp_grid_block 1 -pc_mxp_grid_rows ", p),
                         ranks_in() == 1 ? ""
                                         : text("pc.grid.rows=", p, " pc.grid.columns=", ranks_in() / p,
                                                " pc.grid.block=", least_block()));
    }
    return grids;
  }
  static const char* problem_for(const std::string& method) { return method == "lu" ? "gauss" : "matern"; }
};

TEST_P(DenseRanksTest, EveryGridSolvesRandomSizesWithFactorsAsGoodAsOneRanks) {
  std::mt19937 generator(9);
  for (const auto& [grid, properties] : grids_and_their_properties()) {
    for (int trial = 0; trial < 6; ++trial) {
      const std::string method = trial % 2 ? "cholesky" : "lu";
      const int n = trial < 2 ? 2 * least_block() : 1 + static_cast<int>(generator() % (10 * least_block()));
      const Entries a(problem_for(method), n, 1, trial);
      SCOPED_TRACE(text(method, grid, ", n = ", n));
      const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(method)[0] + grid);
      for (const bool transposed : {false, true}) EXPECT_LE(expect_solved(ksp, a, transposed).iterations, 6);
      EXPECT_TRUE(has_properties(ksp, text(properties, " pc.format=fp32 pc.factorization=", method)));
    }
  }
}

TEST_P(DenseRanksTest, EveryGridSolvesBlocksAndTheirTransposes) {
  for (const auto& [grid, properties] : grids_and_their_properties()) {
    for (const std::string method : {"lu", "cholesky"}) {
      const Entries a(problem_for(method), 5 * least_block() + 7);
      const Vector b = random_vector(a.n * 11);
      const Scoped<Mat> x = make_block(a.n, 11, b);
      const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(method)[2] + grid);
      ok(KSPMatSolve(ksp, make_block(a.n, 11, b), x));
      expect_block_solved(a, b, x);
      PC pc = nullptr;
      Mat factor = nullptr;
      ok(KSPGetPC(ksp, &pc));
      ok(PCFactorGetMatrix(pc, &factor));
      ok(MatMatSolveTranspose(factor, make_block(a.n, 11, b), x));
      expect_block_solved(a.transposed(), b, x);
      EXPECT_TRUE(has_properties(ksp, "pc.refinement.columns=11 pc.refinement.columns_alone=0")) << method << grid;
    }
  }
}

TEST_P(DenseRanksTest, PanelsTravelInTheFormatOfTheUpdatesIfThatIsSmallerAndTheyAreReal) {
  const auto smaller = [](const char* format) { return std::pair(format, has_complex_scalars ? "fp32" : format); };
  const std::pair<const char*, const char*> formats[] = {
      smaller("fp16"), smaller("e4m3"), smaller("mxfp4"), {"fp16x2", "fp32"}, {"fp64", "fp64"}};
  Entries a("dominant", 4 * least_block() + 9);
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < i; ++j) a(i, j) = conjugate(a(j, i));
    a(i, i) = real_part(a(i, i));
  }
  for (const auto& [grid, properties] : grids_and_their_properties()) {
    for (const char* method : {"lu", "cholesky"}) {
      for (const auto& [format, carried] : formats) {
        const Scoped<KSP> ksp = make_ksp(make_matrix(a), text(routes(method)[0], grid, " -pc_mxp_format ", format));
        EXPECT_LE(expect_solved(ksp, a).iterations, 6) << method << grid << ' ' << format;
        EXPECT_EQ(property_of(ksp, "pc.grid.format"), ranks_in() == 1 ? "" : carried);
      }
    }
  }
}

TEST_P(DenseRanksTest, RanksMayHaveFewRowsOrNone) {
  for (const std::string method : {"lu", "cholesky"}) {
    const Entries a(method == "lu" ? "rowscaled" : "matern", 150);
    for (const PetscInt rows : odd_layouts(a.n)) {
      const Deadline deadline("an odd layout");
      const Spread spread{PETSC_COMM_WORLD, rows};
      for (const std::string& route : routes(method)) {
        const Scoped<KSP> ksp = make_ksp(make_matrix(a, nullptr, 0, spread), route);
        for (const bool transposed : {false, true}) expect_solved(ksp, a, transposed);
        const Vector b = a.times(random_vector(a.n)), twice = [&] {
          Vector both = b;
          both.insert(both.end(), b.begin(), b.end());
          return both;
        }();
        const Scoped<Mat> x = make_block(a.n, 2, twice, nullptr, 0, spread);
        ok(KSPMatSolve(ksp, make_block(a.n, 2, twice, nullptr, 0, spread), x));
        expect_block_solved(a, twice, x);
      }
    }
  }
}

TEST_P(DenseRanksTest, SubcommunicatorsSolveSystemsOfTheirOwn) {
  const Deadline deadline("two halves");
  const HalfTheWorld half;
  const std::string method = rank_in() % 2 ? "lu" : "cholesky";
  const Entries a(problem_for(method), rank_in() % 2 ? 170 : 301);
  for (const std::string& route : routes(method)) expect_solved(make_ksp(make_matrix(a, nullptr, 0, {half}), route), a);
}

TEST_P(DenseRanksTest, ARedundantSolveIsExact) {
  expect_solved(Entries("gauss", 61), "-ksp_type preonly -pc_type redundant -redundant_pc_type mxplu");
}

TEST_P(DenseRanksTest, AFaultInOneRanksRowsFailsAllOfThem) {
  const Entries good("matern", 3 * least_block());
  for (const auto& [grid, properties] : grids_and_their_properties()) {
    for (const int row : {0, good.n - 1}) {
      Entries with_nan = good, with_zero_pivot = good;
      with_nan(row, std::min(row, 7)) = NAN;  // in the triangle that Cholesky reads
      for (int i = 0; i < good.n; ++i) with_zero_pivot(i, row) = 0;
      for (const Entries& a : {with_nan, with_zero_pivot}) {
        const Deadline deadline("a fault in row " + std::to_string(row));
        const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(row ? "lu" : "cholesky")[0] + grid);
        EXPECT_EQ(solve(ksp, random_vector(a.n)).reason, KSP_DIVERGED_PC_FAILED) << grid;
      }
    }
  }
}

TEST_P(DenseRanksTest, AllRanksHearOfOnesLackOfMemory) {
  if (GetParam().is_portable()) GTEST_SKIP() << "the allocations are the same";
  const std::string grid = grids_and_their_properties()[ranks_in() == 1 ? 0 : 1].first;
  const std::pair<Entries, std::string> cases[] = {
      {{"graded", 2 * least_block() + 5, 1e11}, routes("lu")[0] + grid},
      {{"rowscaled", 2 * least_block() + 5}, routes("lu")[2]},
      {{"matern", 3 * least_block()}, routes("cholesky")[1] + " -pc_mxp_format fp16x2"}};
  for (const auto& one : cases) {
    const Entries& a = one.first;
    Scoped<KSP> ksp;
    const auto attempt = [&] {
      ksp = make_ksp(make_matrix(a), one.second);
      expect_solved(ksp, a, true);
      const Vector b = random_vector(2 * a.n);
      if (&one != cases) ok(KSPMatSolve(ksp, make_block(a.n, 2, b), make_block(a.n, 2, b)));
    };
    const auto solve_another = [&] {
      const Scoped<Mat> another = make_matrix(a);
      ok(KSPSetOperators(ksp, another, another));
      expect_solved(ksp, a);
    };
    EXPECT_GT(refuse_each_allocation(backend(), attempt, solve_another), 0);
  }
}

TEST_P(DenseRanksTest, EachRankHoldsItsShareOfTheFactors) {
  if (GetParam().is_portable()) GTEST_SKIP() << "the allocations are the same";
  const Entries a("dominant", 48 * least_block());
  const Scoped<Mat> matrix = make_matrix(a);
  for (const auto& [grid, properties] : grids_and_their_properties()) {
    std::ptrdiff_t held = 0, most = 0;
    runtime().auditor = [&](std::ptrdiff_t bytes, const char*) {
      if (!is_workspace(bytes)) most = std::max(most, held += bytes);
    };
    ok(KSPSetUp(make_ksp(matrix, routes("lu")[0] + grid + " -pc_mxp_format fp32")));
    runtime().auditor = nullptr;
    const double is_uploaded = GetParam().gpu && !has_device_types();
    const double entries = std::pow(a.n, 2) / ranks_in(), panels = 10.0 * a.n * least_block();
    EXPECT_LE(most, scalar_parts * ((4 + 8 * is_uploaded) * entries + (GetParam().gpu ? 8 : 4) * panels)) << grid;
    EXPECT_EQ(held, 0);
  }
}

TEST_P(DenseRanksTest, WhatDoesNotFitTheRanksIsRefusedOnAll) {
  if (ranks_in() == 1) GTEST_SKIP();
  const Deadline deadline("a refusal");
  const Entries a("gauss", 40);
  const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[0] + " -pc_mxp_grid_rows 5");
  EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), HasSubstr("-pc_mxp_grid_rows 5 does not divide"));

  Scoped<Mat> skewed;
  ok(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, odd_layouts(a.n).back(), a.n, a.n, nullptr, skewed.out()));
  set_values(skewed, a.values);
  const Scoped<KSP> other = make_ksp(skewed, routes("lu")[1]);
  EXPECT_THAT(error_of([&] { return KSPSetUp(other); }), HasSubstr("one layout"));
}

MXP_ON_EVERY_TARGET(DenseRanksTest);

}  // namespace
}  // namespace mxp::test
