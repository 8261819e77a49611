// What mxpamg chooses for each class of matrix, and that it then converges.
#include <cmath>
#include <random>

#include "api/error.hpp"
#include "multigrid/multigrid.hpp"
#include "support/properties.hpp"

namespace mxp::test {
namespace {

/// A (x) B + B (x) A, with the two terms weighted.
SparseRows tensor_sum(const SparseRows& a, const SparseRows& b, double first, double second) {
  const int side = a.size();
  SparseRows sum{decltype(sum.rows)(side * side)};
  for (int i = 0; i < side * side; ++i) {
    for (const auto& [y, along_y] : a.rows[i / side]) {
      for (const auto& [x, along_x] : b.rows[i % side]) {
        sum.rows[i][y * side + x] += first * along_y * along_x;
        sum.rows[i % side * side + i / side][x * side + y] += second * along_y * along_x;
      }
    }
  }
  return sum;
}

/// Of equal elements on a line, without the two end nodes.
SparseRows assemble_line(int cells, const std::vector<Entries>& element) {
  const int degree = static_cast<int>(element.size()) - 1, size = cells * degree - 1;
  SparseRows a{decltype(a.rows)(size)};
  for (int first = -1; first < size; first += degree) {
    for (int i = std::max(first, 0); i <= first + degree && i < size; ++i) {
      for (int j = std::max(first, 0); j <= first + degree && j < size; ++j)
        a.rows[i][j] += element[i - first][j - first];
    }
  }
  return a;
}

SparseRows stretched_bilinear(int cells, double ratio) {
  return tensor_sum(assemble_line(cells, {{1, -1}, {-1, 1}}), assemble_line(cells, {{2, 1}, {1, 2}}), ratio, 1 / ratio);
}

SparseRows bicubic(int cells) {
  return tensor_sum(
      assemble_line(cells, {{148, -189, 54, -13}, {-189, 432, -297, 54}, {54, -297, 432, -189}, {-13, 54, -189, 148}}),
      assemble_line(cells, {{128, 99, -36, 19}, {99, 648, -81, -36}, {-36, -81, 648, 99}, {19, -36, 99, 128}}), 1, 1);
}

/// Diffusion and an oblique flow at this cell Peclet number. `upwinding` is 1, or 0 for central differences.
SparseRows oblique_flow(int side, double peclet, double upwinding = 1) {
  SparseRows a = uniform_plane(side);
  for (int i = 0; i < a.size(); ++i) {
    for (const auto& [step, place, speed] : {std::tuple{1, i % side, 0.87 * peclet}, {side, i / side, 0.5 * peclet}}) {
      a.rows[i][i] += upwinding * speed;
      if (place > 0) a.rows[i][i - step] -= (1 + upwinding) * speed / 2;
      if (place < side - 1) a.rows[i][i + step] += (1 - upwinding) * speed / 2;
    }
  }
  return a;
}

Entries random_scales(int size, double decades, unsigned seed) {
  std::mt19937 random(seed);
  Entries scales(size);
  for (Scalar& scale : scales) scale = std::pow(10, decades * std::uniform_real_distribution(-0.5, 0.5)(random));
  return scales;
}

SparseRows random_jumps(int side, double decades, unsigned seed) {
  const Entries k = random_scales((side + 1) * (side + 1), decades, seed);
  return plane(side, [&](int x, int y, int axis) {
    const int cell = y * (side + 1) + x;
    return real_part(2 / (1 / k[cell] + 1 / k[cell + (axis ? side + 1 : 1)]));
  });
}

/// Two unknowns that the flow carries, and that a reaction turns into each other faster than that.
SparseRows reacting_flow(int side) {
  const SparseRows flow = oblique_flow(side, 50);
  SparseRows a{decltype(a.rows)(2 * flow.size())};
  for (int i = 0; i < a.size(); ++i) {
    for (const auto& [j, value] : flow.rows[i / 2]) a.rows[i][2 * j + i % 2] = value;
    a.rows[i][i] += 100;
    a.rows[i][i ^ 1] = -100;
  }
  return a;
}

class AmgChoices : public KrylovTest {
 protected:
  /// The KSP, after a solve whose residual and iterations are checked.
  static Scoped<KSP> solved_within(int iterations, const SparseRows& a, const char* method,
                                   const std::string& options = "", int block_size = 1) {
    const Entries b = a.times(random_entries(a.size(), 1));
    Scoped<KSP> ksp = make_solver(make_mat(a, nullptr, block_size), method, "mxpamg",
                                  "-ksp_rtol 1e-8 -ksp_norm_type unpreconditioned -ksp_max_it 300 " + options);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved, 1e-8);
    EXPECT_LE(solved.iterations, iterations);
    return ksp;
  }
};
MXP_ON_EVERY_TARGET(AmgChoices);

TEST_P(AmgChoices, DiffusionWithJumpsIsAggregated) {
  for (const int decades : {0, 4, 8}) {
    EXPECT_TRUE(has_properties(solved_within(25, random_jumps(45, decades, decades), "mxpcg"),
                               "pc.symmetric=1 pc.level.0.coarsening=smoothed pc.level.0.smoother=chebyshev"));
  }
}

TEST_P(AmgChoices, StretchedElementsGetClassicalCoarsening) {
  for (const SparseRows& a : {stretched_bilinear(45, 10), stretched_bilinear(50, 1000)}) {
    EXPECT_TRUE(has_properties(solved_within(20, a, "mxpcg"), "pc.level.0.coarsening=classical pc.chosen_again=0"));
  }
  solved_within(20, bicubic(14), "mxpcg");
  solved_within(30, stretched_bilinear(45, 100), "mxpcg", "-pc_mxp_coarsening aggregation");
}

TEST_P(AmgChoices, ConvectionGetsStableTransfersAndSmoothers) {
  for (const double peclet : {2, 10, 1000}) {
    for (const char* method : {"mxpgmres", "mxpbcgs", "gmres"}) {
      EXPECT_TRUE(has_properties(solved_within(22, oblique_flow(50, peclet), method),
                                 "pc.symmetric=0 pc.equilibrated=0 pc.level.0.coarsening=petrov_galerkin "
                                 "pc.level.1.coarsening=classical pc.level.0.smoother=l1jacobi"));
    }
  }
}

TEST_P(AmgChoices, ANonsymmetricSystemIsSmoothedByBlocks) {
  EXPECT_TRUE(has_properties(
      solved_within(30, reacting_flow(30), "mxpgmres", "", 2),
      text("pc.level.0.coarsening=unsmoothed pc.level.0.smoother=", GetParam().gpu ? "blockjacobi" : "ilu")));
}

TEST_P(AmgChoices, AComplexFactorOfTheWholeMatrixChangesNoChoice) {
  MXP_SKIP_IF_REAL();
  for (const SparseRows& a : {random_jumps(45, 4, 4), stretched_bilinear(45, 10), oblique_flow(50, 10)}) {
    const Scoped<KSP> real = solved_within(25, a, "mxpgmres");
    for (const double angle : {M_PI / 2, 2.5}) {
      const SparseRows turned = a.scaled(Entries(a.size(), phase(angle)), Entries(a.size(), 1));
      const Scoped<KSP> ksp = solved_within(static_cast<int>(number_of(real, "iterations")) + 1, turned, "mxpgmres");
      for (const char* key : {"pc.symmetric", "pc.level.0.coarsening", "pc.level.0.smoother"}) {
        EXPECT_EQ(property_of(ksp, key), property_of(real, key)) << key << ' ' << angle;
      }
    }
  }
}

TEST_P(AmgChoices, ScaledRowsAreEquilibratedAndDirichletRowsAreNot) {
  const SparseRows grid = uniform_plane(45);
  for (const int decades : {2, 6}) {
    const SparseRows a = grid.scaled(random_scales(grid.size(), decades, decades), Entries(grid.size(), 1));
    EXPECT_TRUE(has_properties(solved_within(16, a, "mxpgmres"), "pc.equilibrated=1 pc.level.0.coarsening=smoothed"));
  }
  SparseRows pinned = grid;
  for (int i = 0; i < pinned.size(); i += 9) pinned.rows[i] = {{i, 1}};
  EXPECT_TRUE(has_properties(solved_within(14, pinned, "mxpgmres"), "pc.equilibrated=0 pc.symmetric=1"));
}

/// ILU(0) of central differences is unstable, and so is the first cycle. Any Krylov method still converges with the
/// best.
TEST_P(AmgChoices, AnUnstableHierarchyIsComparedWithOthersUnderAnyMethod) {
  for (const char* method : {"mxpgmres", "gmres"}) {
    EXPECT_NE(property_of(solved_within(280, oblique_flow(40, 30, 0), method), "pc.level.0.smoother"), "ilu");
  }
}

TEST_P(AmgChoices, ASlowHierarchyIsReplacedWithinTheSolve) {
  // With every coupling taken for strong, the aggregates ignore the anisotropy.
  const SparseRows a = plane(160, [](int, int, int axis) { return axis ? 1e-7 : 1; });
  const char* blind = "-pc_mxp_threshold 0 -pc_mxp_degree 1 -pc_mxp_coarsening aggregation";
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "mxpamg", blind);
  const Entries b = random_entries(a.size(), 1);
  expect_solved(a, b, solve(ksp, b));
  if (GetParam().gpu || ranks_in() > 1) return;  // ILU by colors or by ranks gains too little here
  EXPECT_TRUE(has_properties(ksp, "pc.chosen_again=1 pc.level.0.smoother=ilu"));
}

TEST_P(AmgChoices, EveryCoarseningRunsWithEverySmootherAndFollowsNewValues) {
  const SparseRows a = random_jumps(30, 2, 3);
  const Entries b = random_entries(a.size(), 2), ones(a.size(), 1);
  for (const auto& [coarsening, transfer] : {std::pair{"aggregation", "smoothed"},
                                             {"classical", "classical"},
                                             {"classical -pc_mxp_aggressive_levels 1", "smoothed"}}) {
    for (const char* smoother : {"chebyshev", "l1jacobi", "ilu"}) {
      const std::string options =
          text("-pc_mxp_coarse_size 20 -pc_mxp_coarsening ", coarsening, " -pc_mxp_smoother ", smoother);
      SCOPED_TRACE(options);
      const Scoped<Mat> matrix = make_mat(a);
      const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", options);
      const Solved first = solve(ksp, b);
      expect_solved(a, b, first);
      EXPECT_LE(first.iterations, 28);

      const SparseRows scaled = a.scaled(Entries(a.size(), -1024), ones);
      set_values(matrix, scaled);
      const Solved second = solve(ksp, b);
      expect_solved(scaled, b, second);
      EXPECT_NEAR(second.iterations, first.iterations, 1);
      EXPECT_TRUE(has_properties(
          ksp, text("pc.setup=refreshed pc.level.0.coarsening=", transfer, " pc.level.0.smoother=", smoother)));
    }
  }
}

TEST_P(AmgChoices, AggregatesDoNotDependOnTheRanks) {
  const SparseRows a = random_jumps(40, 3, 5);
  const Scoped<KSP> spread = solved_within(20, a, "mxpcg", "-mxp_gather false");
  const Scoped<KSP> whole = make_solver(make_mat(a, nullptr, 1, rank_in() == 0 ? a.size() : 0), "mxpcg", "mxpamg");
  ok(KSPSetUp(whole));
  EXPECT_EQ(number_of(spread, "pc.level.1.rows"), number_of(whole, "pc.level.1.rows"));
}

TEST_P(AmgChoices, ClassicalCoarseningOfBlocksIsRefused) {
  const Scoped<KSP> ksp =
      make_solver(make_mat(reacting_flow(12), nullptr, 2), "mxpgmres", "mxpamg", "-pc_mxp_coarsening classical");
  ok(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  EXPECT_EQ(KSPSetUp(ksp), PETSC_ERR_SUP);
  ok(PetscPopErrorHandler());
}

}  // namespace
}  // namespace mxp::test
