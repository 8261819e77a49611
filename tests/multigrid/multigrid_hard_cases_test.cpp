// Multigrid on matrices that are singular, have zeros on the diagonal, have very long rows, or change between solves.
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "api/error.hpp"
#include "multigrid/multigrid.hpp"
#include "petsc/callbacks/lapack.hpp"

namespace mxp::test {
namespace {

Entries without_mean(Entries x) {
  const Scalar mean = std::accumulate(x.begin(), x.end(), Scalar{0}) / static_cast<double>(x.size());
  for (Scalar& entry : x) entry -= mean;
  return x;
}

/// Appends a multiplier for the constraint `row`. Its column is `sign` times the adjoint.
void constrain(SparseRows& a, const std::map<int, Scalar>& row, double sign = 1) {
  for (const auto& [j, value] : row) a.rows[j][a.size()] = sign * conjugate(value);
  a.rows.push_back(row);
}

/// A grid and `hubs` more unknowns, each coupled to all points of the grid.
SparseRows arrow(int side, int hubs, double conductance) {
  SparseRows a = uniform_plane(side);
  for (int hub = side * side; hub < side * side + hubs; ++hub) {
    a.rows.push_back({{hub, 1}});
    for (int i = 0; i < side * side; ++i) connect(a, i, hub, conductance);
  }
  return a;
}

/// A shifted Laplacian of a graph in which each new node joins four earlier ones. They are chosen in proportion to
/// their degrees, which gives a power law, or else uniformly.
SparseRows small_world(int size, bool prefers_hubs) {
  std::mt19937 random(size);
  SparseRows a{decltype(a.rows)(size)};
  std::vector<int> ends{0};
  for (int i = 0; i < size; ++i) {
    a.rows[i][i] = 1e-3;
    for (int edge = 0; edge < 4 && i > 0; ++edge) {
      const int j = prefers_hubs ? ends[random() % ends.size()] : static_cast<int>(random() % i);
      if (j == i) continue;
      connect(a, i, j, 1);
      ends.insert(ends.end(), {i, j});
    }
  }
  return a;
}

class HardMultigrid : public KrylovTest {
 protected:
  /// Under PETSc's default tolerance, the error must be within 10 times that of `native` with GAMG.
  static void expect_natives_accuracy(const SparseRows& a, const Entries& x, const char* native,
                                      const std::vector<std::pair<const char*, const char*>>& solvers,
                                      bool is_singular = false) {
    const Entries b = a.times(x);
    const Scoped<Mat> matrix = make_mat(a, MATAIJ);
    const auto error_in = [&](const Solved& solved) {
      return is_singular ? distance(without_mean(solved.x), without_mean(x)) : distance(solved.x, x);
    };
    const Solved reference = solve(make_solver(matrix, native, "gamg", "-ksp_rtol 1e-5 -ksp_max_it 200"), b);
    const double allowed = 10 * std::max(reference.reason > 0 ? error_in(reference) : 0, 1e-5 * norm_of(x));
    for (const auto& [method, pc] : solvers) {
      SCOPED_TRACE(text(method, ' ', pc));
      const Solved solved = solve(make_solver(matrix, method, pc, "-ksp_rtol 1e-5 -ksp_max_it 50"), b);
      EXPECT_GT(solved.reason, 0);
      EXPECT_LE(error_in(solved), allowed);
    }
  }

  /// Solves, and returns the most back-end memory that all ranks held for it, over the matrix's entries.
  static double peak_bytes_per_entry(const SparseRows& a, int block_size = 1) {
    const Entries b = random_entries(a.size(), 1);
    const Scoped<KSP> ksp =
        make_solver(make_mat(a, nullptr, block_size), "mxpcg", "mxpamg", "-ksp_rtol 1e-8 -ksp_max_it 50");
    double held = 0, peak = 0;
    runtime().auditor = [&](std::ptrdiff_t bytes, const char*) {
      peak = std::max(peak, held += static_cast<double>(bytes));
    };
    const PetscErrorCode failure = KSPSetUp(ksp);
    runtime().auditor = nullptr;
    ok(failure);
    expect_solved(a, b, solve(ksp, b), 1e-8);

    const auto& sizes = cycle_of(ksp)->sizes();
    Size entries = 0;
    for (const multigrid::LevelSize& level : sizes) entries += level.entries;
    EXPECT_GT(sizes.size(), 1);
    EXPECT_LE(entries, 6 * sizes.front().entries);
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
    return peak / static_cast<double>(sizes.front().entries);
  }
};
MXP_ON_EVERY_TARGET(HardMultigrid);

TEST_P(HardMultigrid, PointConstraintsAndTiesAreSolvedLikeTheirGrid) {
  for (const auto& [side, count, ties] : {std::tuple{30, 1, false}, {40, 5, false}, {36, 60, false}, {32, 20, true}}) {
    SCOPED_TRACE(count);
    std::vector<int> points(side * side);
    std::iota(points.begin(), points.end(), 0);
    std::shuffle(points.begin(), points.end(), std::mt19937(count));
    SparseRows symmetric = uniform_plane(side), mixed_signs = symmetric;
    for (int k = 0; k < count; ++k) {
      std::map<int, Scalar> row{{points[k], phase(k + 1)}};
      if (ties) row[points[count + k]] = -phase(k + 1);
      constrain(symmetric, row);
      constrain(mixed_signs, row, k % 2 ? 1 : -1);
    }
    for (int i = side * side; i < symmetric.size(); ++i) symmetric.rows[i][i] = 0;  // GAMG needs them stored
    const Entries b = random_entries(symmetric.size(), count);
    Entries x;
    for (const SparseRows& a : {mixed_signs, symmetric}) {
      const Solved solved = solve(a, b, "mxpgmres", "mxpamg");
      expect_solved(a, b, solved);
      EXPECT_LE(solved.iterations, 50);
      x = solved.x;
    }
    expect_natives_accuracy(
        symmetric, x, "gmres",
        {{"mxpgmres", "mxpamg"}, {"gmres", "mxpamg"}, {"gmres", "mxpamg -pc_mxp_smoother l1jacobi"}});
    expect_natives_accuracy(symmetric, x, "minres", {{"minres", "mxpamg"}});
  }
}

TEST_P(HardMultigrid, AConstraintOnTheMeanIsNoHarder) {
  for (const bool floating : {true, false}) {
    SparseRows a = uniform_plane(50, floating);
    std::map<int, Scalar> mean;
    for (int i = 0; i < a.size(); ++i) mean[i] = phase(1) / a.size();
    constrain(a, mean);
    const Entries b = random_entries(a.size(), 2);
    const Solved solved = solve(a, b, "mxpgmres", "mxpamg", "-ksp_rtol 1e-9");
    expect_solved(a, b, solved, 1e-9);
    EXPECT_LE(solved.iterations, 30);
    const Solved stock = solve(a, b, "gmres", "mxpamg", "-ksp_rtol 1e-5");
    EXPECT_LE(distance(stock.x, solved.x), 1e-4 * norm_of(solved.x));
  }
}

const std::vector<std::pair<const char*, const char*>> definite_solvers{
    {"mxpcg", "gamg"}, {"mxpcg", "mxpgamg"}, {"mxpcg", "mxpamg"}, {"mxpgmres", "mxpamg"}, {"cg", "mxpamg"}};

TEST_P(HardMultigrid, ASingularMatrixNeedsNoNullSpaceAttached) {
  for (const SparseRows& a : {uniform_plane(40, true), uniform_plane(57, true), named("neumann", 12)}) {
    const Entries b = without_mean(random_entries(a.size(), 4));
    Entries x;
    for (const char* pc : {"mxpgamg", "mxpamg"}) {
      const Scoped<KSP> ksp = make_solver(make_mat(a, MATAIJ), "mxpcg", pc, "-ksp_max_it 30");
      const Solved solved = solve(ksp, b);
      expect_solved(a, b, solved);
      EXPECT_EQ(levels_of(ksp).back().nullity, 1);
      EXPECT_FALSE(cycle_of(ksp)->needs_fp64());
      x = solved.x;
    }
    expect_natives_accuracy(a, x, "cg", definite_solvers, true);
  }
}

TEST_P(HardMultigrid, ANullSpaceThatErrorsHaveMovedEitherWayDoesNoHarm) {
  for (const double shift : {1e-12, 1e-9, -1e-9, -1e-7, -1e-6}) {
    SCOPED_TRACE(shift);
    std::mt19937 random(5);
    SparseRows a = plane(
        48, [&](int, int, int) { return std::uniform_real_distribution(0.5, 2.0)(random); }, true);
    for (int i = 0; i < a.size(); ++i) a.rows[i][i] += shift * std::uniform_real_distribution(-9.0, 11.0)(random);
    const Entries b = without_mean(random_entries(a.size(), 6));
    for (const auto& [method, pc] : definite_solvers) {
      SCOPED_TRACE(text(method, ' ', pc));
      const Solved solved =
          solve(make_solver(make_mat(a, MATAIJ), method, pc, "-ksp_rtol 1e-9 -ksp_norm_type unpreconditioned"), b);
      expect_solved(a, b, solved, 1e-9);
      EXPECT_LE(solved.iterations, 20);
    }
  }
}

TEST_P(HardMultigrid, LongRowsDoNotFillTheCoarseLevels) {
  const double for_grid = peak_bytes_per_entry(uniform_plane(100));
  for (const auto& [hubs, conductance] : {std::pair{1, 1e-3}, {1, 1e-7}, {3, 0.1}}) {
    EXPECT_LE(peak_bytes_per_entry(arrow(100, hubs, conductance)), 2 * for_grid) << hubs << ' ' << conductance;
  }
  EXPECT_LE(peak_bytes_per_entry(arrow(100, 2, 1e-3), 2), 2 * peak_bytes_per_entry(uniform_plane(100), 2));
}

TEST_P(HardMultigrid, MemoryGrowsLinearlyOnSmallWorldGraphs) {
  for (const bool prefers_hubs : {true, false}) {
    EXPECT_LE(peak_bytes_per_entry(small_world(30'000, prefers_hubs)),
              1.5 * peak_bytes_per_entry(small_world(3000, prefers_hubs)));
  }
}

TEST(PseudoInverse, InvertsTheRangeAndKeepsASemidefiniteMatrixDefinite) {
  constexpr int order = 9;
  const auto times = [](const Entries& matrix, const Entries& x) {
    Entries y(order);
    for (int k = 0; k < order * order; ++k) y[k / order] += matrix[k] * x[k % order];
    return y;
  };
  for (int rank = 1; rank <= order; ++rank) {
    for (const bool is_symmetric : {true, false}) {
      Entries a(order * order);
      for (int term = 0; term < rank; ++term) {
        const Entries u = random_entries(order, term), v = is_symmetric ? u : random_entries(order, 100 + term);
        for (int k = 0; k < order * order; ++k) a[k] += u[k / order] * conjugate(v[k % order]);
      }
      const multigrid::PseudoInverse inverse = multigrid::pseudo_inverse(petsc::lapack, a, order, 1e-11);
      EXPECT_EQ(inverse.nullity, order - rank);
      const Entries x = random_entries(order, 50), b = times(a, x);
      EXPECT_LE(distance(times(a, times(inverse.entries, b)), b), 1e-10 * norm_of(b));
      if (!is_symmetric) continue;
      // No eigenvalue of the inverse is under 1 / |A|, in the null space either.
      const Entries y = times(inverse.entries, x), null_part = times(inverse.entries, times(a, x));
      Entries null = x;
      for (int i = 0; i < order; ++i) null[i] -= null_part[i];
      Scalar x_y = 0;
      for (int i = 0; i < order; ++i) x_y += conjugate(x[i]) * y[i];
      EXPECT_GT(real_part(x_y), 1e6 * abs(imaginary_part(x_y)));
      EXPECT_GE(norm_of(times(inverse.entries, null)), 0.999 * norm_of(null) / norm_of(a));
    }
  }
}

constexpr int sheet_side = 48;

SparseRows with_penalty_near(int place) {
  SparseRows a = uniform_plane(sheet_side);
  for (int i = 0; i < a.size(); ++i) a.rows[i][i] += std::abs(i % sheet_side - place) < sheet_side / 6 ? 1e8 : 0;
  return a;
}

SparseRows with_stripes_from(int place) {
  return plane(sheet_side, [&](int x, int, int axis) { return axis == 0 && x % 8 == place ? 1e-4 : 1; });
}

/// Nine-point differences of diffusion that is a hundred times stronger at this angle than across it.
SparseRows with_fibres_at(double degrees) {
  const double c = std::cos(degrees * std::numbers::pi / 180), s = std::sin(degrees * std::numbers::pi / 180);
  SparseRows a = plane(sheet_side, [&](int, int, int axis) { return 0.01 + std::abs((axis ? s * s : c * c) - c * s); });
  for (int i = 0; i + sheet_side + 1 < a.size(); ++i) {
    if (i % sheet_side + 1 < sheet_side) connect(a, i, i + sheet_side + 1, c * s);
  }
  return a;
}

TEST_P(HardMultigrid, AggregatesAreChosenAgainWhenTheStrongCouplingsMove) {
  const std::vector<SparseRows> sequences[] = {
      {with_penalty_near(8), with_penalty_near(39), with_penalty_near(36)},
      {with_stripes_from(0), with_stripes_from(3), with_stripes_from(4)},
      {with_fibres_at(0), with_fibres_at(45), with_fibres_at(90), with_fibres_at(0)}};
  const Entries b = random_entries(sheet_side * sheet_side, 7);
  for (const std::vector<SparseRows>& sequence : sequences) {
    const Scoped<Mat> matrix = make_mat(sequence.front());
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg");
    for (const SparseRows& a : sequence) {
      set_values(matrix, a);
      const Solved solved = solve(ksp, b);
      expect_solved(a, b, solved);
      EXPECT_FALSE(levels_of(ksp).front().reuses_aggregates);
      EXPECT_EQ(solved.iterations, solve(a, b, "mxpcg", "mxpamg").iterations);
    }
  }
}

TEST_P(HardMultigrid, SmallStepsDoNotHideALargeChange) {
  const Entries b = random_entries(sheet_side * sheet_side, 8);
  const Scoped<Mat> matrix = make_mat(with_fibres_at(0));
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg");
  int refreshes = 0;
  for (int degrees = 0; degrees <= 90; degrees += 5) {
    const SparseRows a = with_fibres_at(degrees);
    set_values(matrix, a);
    EXPECT_LE(solve(ksp, b).iterations, 2 * solve(a, b, "mxpcg", "mxpamg").iterations) << degrees;
    refreshes += levels_of(ksp).front().reuses_aggregates;
  }
  EXPECT_GE(refreshes, 9);
}

TEST_P(HardMultigrid, RescalingAndMildChangesKeepTheAggregates) {
  const Entries b = random_entries(sheet_side * sheet_side, 9);
  for (const SparseRows& first : {with_penalty_near(8), with_stripes_from(0), with_fibres_at(20)}) {
    SparseRows perturbed = first, shifted = first;
    std::mt19937 random(1);
    for (int i = 0; i < first.size(); ++i) {
      shifted.rows[i][i] *= 1.001;
      for (const auto& [j, value] : first.rows[i]) {
        if (j < i) connect(perturbed, i, j, value * std::uniform_real_distribution(-0.2, 0.2)(random));
      }
    }
    const Scoped<Mat> matrix = make_mat(first);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg");
    const int iterations = solve(ksp, b).iterations;
    for (const SparseRows& a : {first.scaled(Entries(b.size(), 1e9), Entries(b.size(), 1)), perturbed, shifted}) {
      set_values(matrix, a);
      const Solved solved = solve(ksp, b);
      expect_solved(a, b, solved);
      EXPECT_TRUE(reuses_all_aggregates(ksp));
      EXPECT_LE(solved.iterations, iterations + 3);
    }
  }
}

}  // namespace
}  // namespace mxp::test
