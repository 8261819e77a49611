// mxpamg, and PETSc's hierarchies under the plugin's cycle.
#include <petscdmda.h>

#include <cmath>
#include <numeric>

#include "api/error.hpp"
#include "multigrid/multigrid.hpp"
#include "support/properties.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

const std::string default_finest_level =
    "pc.level.0.smoother=chebyshev pc.level.0.steps=2 pc.level.0.format=fp16 pc.level.0.vectors=fp32";

class Multigrid : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 10);
  const SparseRows hermitian = has_complex_scalars ? named("magnetic", 10) : a;
  const Entries b = random_entries(a.size(), 1);
  const std::string deep = "-pc_mxp_coarse_size 20 ";
};
MXP_ON_EVERY_TARGET(Multigrid);

/// Unit conductances in a row, grounded at the start, with one of `link` in the middle.
SparseRows chain(int size, double link) {
  SparseRows a{decltype(a.rows)(size)};
  a.rows[0][0] = 1;
  for (int i = 1; i < size; ++i) connect(a, i - 1, i, i == size / 2 ? link : 1);
  return a;
}

/// A braced strip of springs in the plane, held at one end. It bends, so its coarse levels need the rotation.
SparseRows truss(int length, int width) {
  SparseRows a{decltype(a.rows)(2 * length * width)};
  for (int node = 0; node < length * width; ++node) {
    const int x = node / width, y = node % width;
    for (const auto& [dx, dy] : {std::pair{1, 0}, {0, 1}, {1, 1}, {1, -1}}) {
      if (x + dx >= length || y + dy < 0 || y + dy >= width) continue;
      const int other = node + dx * width + dy, along[] = {dx, dy};
      for (int k = 0; k < 4; ++k) {
        const int i = k / 2, j = k % 2;
        const double stiffness = along[i] * along[j] / std::hypot(dx, dy);
        for (const int end : {node, other}) a.rows[2 * end + i][2 * end + j] += stiffness;
        a.rows[2 * node + i][2 * other + j] = a.rows[2 * other + i][2 * node + j] = -stiffness;
      }
    }
    for (int i = 2 * node; i < 2 * node + 2 && x == 0; ++i) a.rows[i][i] += 1;
  }
  return a;
}

TEST_P(Multigrid, AmgSolvesInFewIterationsWithEveryCycleAndSmoother) {
  for (const char* options : {"", "-pc_mxp_cycle w", "-pc_mxp_smoother l1jacobi", "-pc_mxp_degree 3",
                              "-pc_mxp_format bf16", "-pc_mxp_format fp64", "-pc_mxp_levels 2"}) {
    for (const char* method : {"mxpcg", "mxpgmres", "mxpbcgs", "cg", "gmres -ksp_pc_side right"}) {
      SCOPED_TRACE(std::string(method) + " " + options);
      const Solved solved = solve(hermitian, b, method, "mxpamg", deep + options);
      expect_solved(hermitian, b, solved, 1e-9);
      EXPECT_LE(solved.iterations, 22);
    }
  }
}

TEST_P(Multigrid, TheViewAndThePropertiesNameEachLevelsFormatAndKernel) {
  const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "mxpamg", deep);
  solve(ksp, b);
  EXPECT_TRUE(has_properties(ksp, "pc.setup=new pc.level.0.rows=1000 pc.level.0.entries=6400 " + default_finest_level));
  EXPECT_TRUE(has_properties(ksp, text("pc.level.", number_of(ksp, "pc.levels") - 1,
                                       ".smoother=inverse pc.level.0.kernels=", name_of(kernel_family()),
                                       " graph=", GetParam().gpu && ranks_in() == 1)));
  const std::string view = view_of(ksp);
  EXPECT_THAT(view,
              HasSubstr("level 0 (finest): 1000 rows, 6400 entries; Chebyshev of degree 2; fp16 values, fp32 sums"));
  EXPECT_THAT(view, HasSubstr("dense inverse"));
  EXPECT_EQ(view.find("-mxp_kernels portable") != std::string::npos, GetParam().is_portable());
  EXPECT_EQ(view.find("CUDA graph") != std::string::npos, GetParam().gpu && ranks_in() == 1);
}

TEST_P(Multigrid, UnderAStockMethodTheCycleIsLinearAndSymmetric) {
  const Entries c = random_entries(a.size(), 2);
  Entries sum = b;
  for (int i = 0; i < a.size(); ++i) sum[i] += c[i];
  for (const char* pc : {"mxpamg", "mxpamg -pc_mxp_cycle w", "mxpgamg"}) {
    const Scoped<KSP> ksp =
        make_solver(make_mat(pc == std::string("mxpgamg") ? a : hermitian, MATAIJ), "preonly", pc, deep);
    const Entries m_b = solve(ksp, b).x, m_c = solve(ksp, c).x;
    Entries m_sum = solve(ksp, sum).x;
    Scalar c_m_b = 0, b_m_c = 0;
    for (int i = 0; i < a.size(); ++i) {
      m_sum[i] -= m_c[i];
      c_m_b += conjugate(c[i]) * m_b[i];
      b_m_c += conjugate(b[i]) * m_c[i];
    }
    EXPECT_LE(distance(m_sum, m_b), 1e-13 * norm_of(m_b)) << pc;
    MXP_EXPECT_CLOSE(c_m_b, conjugate(b_m_c), 1e-7 * norm_of(c) * norm_of(m_b)) << pc;
  }
}

TEST_P(Multigrid, TheCycleHasTheSymmetryOfAComplexMatrix) {
  MXP_SKIP_IF_REAL();
  const Entries c = random_entries(a.size(), 2);
  for (const bool is_hermitian : {true, false}) {
    const SparseRows system = is_hermitian ? hermitian : named("helmholtz", 10);
    const Scoped<Mat> matrix = make_mat(system);
    const char* cg = is_hermitian ? "mxpcg" : "mxpcg -ksp_cg_type symmetric";
    const int with_jacobi = solve(make_solver(matrix, cg, "jacobi"), b).iterations;
    for (const std::string coarsening : {"aggregation", "classical"}) {
      for (const std::string smoother : {"chebyshev", "l1jacobi", "ilu"}) {
        const std::string options =
            text("-pc_mxp_coarse_size 300 -pc_mxp_coarsening ", coarsening, " -pc_mxp_smoother ", smoother);
        SCOPED_TRACE(text(is_hermitian ? "Hermitian " : "symmetric ", options));
        const Scoped<KSP> ksp = make_solver(matrix, cg, "mxpamg", options);
        const Solved solved = solve(ksp, b);
        expect_solved(system, b, solved);
        EXPECT_LE(solved.iterations, 0.6 * with_jacobi);
        EXPECT_TRUE(has_properties(ksp, "pc.symmetric=1 pc.level.0.smoother=" + smoother));
        expect_solved(system.transposed(), b, solve(ksp, b, {}, true));

        const Scoped<KSP> cycle = make_solver(matrix, "preonly", "mxpamg -pc_mxp_format fp64", options);
        const Entries m_b = solve(cycle, b).x, m_c = solve(cycle, c).x, transposed_m_c = solve(cycle, c, {}, true).x;
        Scalar asymmetry = 0, error_of_transpose = 0;
        for (int i = 0; i < a.size(); ++i) {
          asymmetry += conjugate_if(is_hermitian, c[i]) * m_b[i] - conjugate_if(is_hermitian, m_c[i]) * b[i];
          error_of_transpose += c[i] * m_b[i] - transposed_m_c[i] * b[i];
        }
        EXPECT_LE(abs(asymmetry), 1e-7 * norm_of(c) * norm_of(m_b));
        EXPECT_LE(abs(error_of_transpose), 1e-3 * norm_of(c) * norm_of(m_b));
      }
    }
  }
}

TEST_P(Multigrid, AStockHierarchyOfAComplexMatrixIsGamgsOperator) {
  MXP_SKIP_IF_REAL();
  for (const SparseRows& system : {hermitian, named("helmholtz", 10)}) {
    const Scoped<Mat> matrix = make_mat(system, MATAIJ);
    const Entries native = solve(make_solver(matrix, "preonly", "gamg"), b).x;
    const Scoped<KSP> ksp = make_solver(matrix, "preonly", "mxpgamg -pc_mxp_format fp32");
    EXPECT_LE(distance(solve(ksp, b).x, native), 1e-4 * norm_of(native));
    EXPECT_TRUE(has_properties(ksp, "pc.cycled_by=plugin pc.level.0.format=fp32"));
    expect_solved(system.transposed(), b, solve(make_solver(matrix, "mxpgmres", "gamg"), b, {}, true));
  }
}

TEST_P(Multigrid, AmgCopesWithJumpsAnisotropyAndFlow) {
  const SparseRows islands =
      plane(40, [](int x, int y, int) { return x % 13 > 4 && y % 13 > 4 && x < 38 && y < 38 ? 1e6 : 1; });
  const SparseRows layers = plane(40, [](int, int, int axis) { return axis ? 0.01 : 1; });
  const SparseRows flow = named("convection", 12);
  for (const auto& [matrix, method] : {std::pair{&islands, "mxpcg"}, {&layers, "mxpcg"}, {&flow, "mxpgmres"}}) {
    const Entries rhs = matrix->times(random_entries(matrix->size(), 3));
    const Scoped<KSP> ksp = make_solver(make_mat(*matrix), method, "mxpamg", deep + "-ksp_rtol 1e-12");
    const Solved solved = solve(ksp, rhs);
    expect_solved(*matrix, rhs, solved, 1e-12);
    EXPECT_LE(solved.iterations, 60);
    // The islands' smallest eigenvalues are beyond 16 bits.
    EXPECT_EQ(cycle_of(ksp)->formats().front(), matrix == &islands ? Format::fp32 : Format::fp16);
  }
}

TEST_P(Multigrid, ASingularOperatorGetsAPseudoInverse) {
  const SparseRows neumann = named("neumann", 10);
  const Entries consistent = neumann.times(b);
  const Scoped<Mat> matrix = make_mat(neumann, MATAIJ);
  Scoped<MatNullSpace> constants;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  ok(MatSetNullSpace(matrix, constants));
  for (const char* pc : {"mxpamg", "mxpamg -pc_mxp_coarse_size 1", "mxpgamg"}) {
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", pc);
    const Solved solved = solve(ksp, consistent);
    expect_solved(neumann, consistent, solved);
    EXPECT_LE(solved.iterations, 20) << pc;
    EXPECT_LE(abs(std::accumulate(solved.x.begin(), solved.x.end(), Scalar{0})), 1e-9) << pc;
    EXPECT_EQ(levels_of(ksp).back().nullity, 1) << pc;
  }
}

TEST_P(Multigrid, DirichletAndIsolatedRowsStayOffTheCoarseLevels) {
  SparseRows pinned = a, diagonal = a;
  for (int i = 0; i < a.size(); ++i) {
    if (i % 7 == 0) pinned.rows[i] = {{i, 1}};
    diagonal.rows[i] = {{i, 1.0 + i}};
  }
  const Solved solved = solve(pinned, b, "mxpgmres", "mxpamg");
  expect_solved(pinned, b, solved);
  EXPECT_LE(solved.iterations, 20);

  const Scoped<KSP> ksp = make_solver(make_mat(diagonal), "mxpcg", "mxpamg");
  expect_solved(diagonal, b, solve(ksp, b));
  EXPECT_EQ(levels_of(ksp).size(), 1);
}

TEST_P(Multigrid, ThePreconditionedNormIsBlindToNothing) {
  SparseRows empty_row = a;
  for (auto& row : empty_row.rows) row.erase(5);
  empty_row.rows[5] = {{5, 0}};
  for (const char* method : {"gmres", "cg", "mxpcg -ksp_norm_type preconditioned"}) {
    SCOPED_TRACE(method);
    EXPECT_LT(solve(empty_row, b, method, "mxpamg", "-ksp_max_it 60").reason, 0);
    for (const double link : {1e-11, 1e-15}) {  // the second is beyond the coarse inverse
      const SparseRows halves = chain(100, link);
      const Entries ones(halves.size(), 1);
      const Solved solved = solve(halves, ones, method, "mxpamg", "-ksp_max_it 60");
      EXPECT_TRUE(solved.reason < 0 || abs(solved.x.back() * link / 50 - 1) < 0.5) << link;  // 50 units cross the link
    }
  }
}

TEST_P(Multigrid, AStockMethodGetsLevelsWideEnoughForItsNorm) {
  for (const auto& [shift, format] : {std::pair{1.0, Format::fp16}, {1e-4, Format::fp32}, {1e-8, Format::fp64}}) {
    SparseRows shifted = named("neumann", 10);
    for (int i = 0; i < shifted.size(); ++i) shifted.rows[i][i] *= 1 + shift;
    const Scoped<KSP> ksp = make_solver(make_mat(shifted), "preonly", "mxpamg");
    solve(ksp, b);
    EXPECT_EQ(cycle_of(ksp)->formats().front(), format) << shift;
  }
}

TEST_P(Multigrid, RowsThatStopBeingDominantGetACoarseLevel) {
  SparseRows short_step = a;
  for (int i = 0; i < a.size(); ++i) short_step.rows[i][i] *= 1000;
  const Scoped<Mat> matrix = make_mat(short_step);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", deep);
  expect_solved(short_step, b, solve(ksp, b));
  EXPECT_EQ(levels_of(ksp).size(), 1);
  set_values(matrix, a);
  const Solved solved = solve(ksp, b);
  EXPECT_FALSE(levels_of(ksp).front().reuses_aggregates);
  EXPECT_EQ(solved.x, solve(make_solver(matrix, "mxpcg", "mxpamg", deep), b).x);
}

TEST_P(Multigrid, CallsAfterASolveReshapeTheCycle) {
  for (const auto& [method, type] : {std::pair{"mxpgmres", "gamg"}, {"gmres", "mxpgamg"}}) {
    const Scoped<KSP> ksp = make_solver(make_mat(a, MATAIJ), method, type);
    solve(ksp, b);
    PC pc = nullptr;
    KSP smoother = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCMGGetSmoother(pc, 1, &smoother));
    ok(KSPSetTolerances(smoother, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 5));
    expect_solved(a, b, solve(ksp, b), 1e-8);
    const std::string level = text(" pc.level.", number_of(ksp, "pc.levels") - 2);  // PETSc counts from the coarsest
    EXPECT_TRUE(has_properties(ksp, text(level, ".smoother=chebyshev", level, ".steps=5")));
    ok(PCMGSetType(pc, PC_MG_ADDITIVE));
    expect_solved(a, b, solve(ksp, b), 1e-8);
    EXPECT_THAT(view_of(ksp), HasSubstr("the cycle is not one V or W"));
    EXPECT_TRUE(has_properties(ksp, "pc.cycled_by=petsc pc.levels="));
  }
}

TEST_P(Multigrid, CoordinatesOrANearNullSpaceServeElasticity) {
  constexpr int length = 60, width = 6;
  const SparseRows strip = truss(length, width);
  const Entries load = strip.times(random_entries(strip.size(), 4));
  const Scoped<Mat> matrix = make_mat(strip, nullptr, 2);
  const std::string options = deep + " -ksp_norm_type unpreconditioned";
  const int with_translations = solve(make_solver(matrix, "mxpcg", "mxpamg", options), load).iterations;

  PetscInt first = 0, last = 0;
  ok(MatGetOwnershipRange(matrix, &first, &last));
  std::vector<Real> points;
  for (int x = 0; x < length; ++x) {
    for (int y = 0; y < width; ++y) points.insert(points.end(), {1.0 * x, 1.0 * y});
  }
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", options);
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  ok(PCSetCoordinates(pc, 2, (last - first) / 2, points.data() + first));
  const Solved with_coordinates = solve(ksp, load);
  expect_solved(strip, load, with_coordinates);
  EXPECT_LE(with_coordinates.iterations, 0.8 * with_translations);

  Scoped<Vec> coordinates;
  Scoped<MatNullSpace> modes;
  ok(MatCreateVecs(matrix, coordinates.out(), nullptr));
  scatter({points.begin(), points.end()}, coordinates);
  ok(MatNullSpaceCreateRigidBody(coordinates, modes.out()));
  ok(MatSetNearNullSpace(matrix, modes));
  EXPECT_NEAR(solve(make_solver(matrix, "mxpcg", "mxpamg", options), load).iterations, with_coordinates.iterations, 2);
}

/// D A D^H, for a diagonal D of phases, is as easy as A once its near null space is D times that of A.
TEST_P(Multigrid, AComplexNearNullSpaceMakesUpForPhases) {
  MXP_SKIP_IF_REAL();
  constexpr int length = 60, width = 6;
  for (const int block_size : {1, 2}) {
    const SparseRows real = block_size == 1 ? a : truss(length, width);
    const auto iterations_with = [&](double angle) {
      Entries phases(real.size()), conjugates(real.size());
      for (int i = 0; i < real.size(); ++i) conjugates[i] = conjugate(phases[i] = phase(angle * std::sin(i)));
      const SparseRows system = real.scaled(phases, conjugates);
      const Scoped<Mat> matrix = make_mat(system, nullptr, block_size);

      std::vector<Scoped<Vec>> modes(2 * block_size - 1);
      for (int k = 0; k < std::ssize(modes); ++k) {  // translations, and a rotation about the centre
        Entries mode = phases;
        for (int i = 0; i < real.size(); ++i) {
          const int x = i / 2 / width, y = i / 2 % width;
          mode[i] *= k < block_size ? i % block_size == k : i % 2 ? x - (length - 1) / 2.0 : (width - 1) / 2.0 - y;
        }
        ok(MatCreateVecs(matrix, modes[k].out(), nullptr));
        scatter(mode, modes[k]);
        ok(VecNormalize(modes[k], nullptr));
      }
      const std::vector<Vec> vectors(modes.begin(), modes.end());
      Scoped<MatNullSpace> near;
      ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 2 * block_size - 1, vectors.data(), near.out()));
      ok(MatSetNearNullSpace(matrix, near));

      const Entries load = system.times(random_entries(real.size(), 4));
      const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", deep + "-pc_mxp_coarsening aggregation");
      const Solved solved = solve(ksp, load);
      expect_solved(system, load, solved);
      EXPECT_TRUE(has_properties(ksp, "pc.symmetric=1 pc.level.0.coarsening=smoothed"));
      return solved.iterations;
    };
    EXPECT_LE(iterations_with(3), 1.15 * iterations_with(0) + 1) << block_size;
  }
}

TEST_P(Multigrid, ASlowCycleGetsCgTheExactOperatorAndAFastOneDoesNot) {
  const SparseRows strip = truss(60, 6);
  const Entries load = strip.times(random_entries(strip.size(), 4));
  const Scoped<Mat> matrix = make_mat(strip, nullptr, 2);
  const std::string options = deep + "-ksp_norm_type unpreconditioned";
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", options);
  const Solved slow = solve(ksp, load);
  expect_solved(strip, load, slow);
  EXPECT_STREQ(slow.info.format, "fp64");
  EXPECT_EQ(cycle_of(ksp)->formats().front(), Format::fp16);
  const Solved native = solve(make_solver(matrix, "cg", "mxpamg", options), load);
  EXPECT_LE(slow.iterations, native.iterations + 12);  // it has lost six steps and their Krylov space

  EXPECT_STREQ(solve(a, b, "mxpcg", "mxpamg", deep).info.format, "fp32");
}

TEST_P(Multigrid, Fp32VectorsLeaveACycleThatTheyStall) {
  const auto k = [](int x, int y) { return x / 8 % 2 && y / 8 % 2 ? 1e11 : 1; };
  const SparseRows islands =
      plane(120, [&](int x, int y, int axis) { return 2 / (1 / k(x, y) + 1 / k(x + 1 - axis, y + axis)); });
  const Entries rhs = islands.times(random_entries(islands.size(), 6));
  if (GetParam().gpu && ranks_in() > 1) GTEST_SKIP() << "ranks that share a GPU take long over so many steps";
  expect_solved(islands, rhs, solve(islands, rhs, "mxpcg", "mxpgamg", "-ksp_rtol 1e-12 -ksp_max_it 1000"), 1e-12);
}

TEST_P(Multigrid, NewValuesKeepTheAggregatesAndANewPatternDoesNot) {
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", deep);
  const Solved first = solve(ksp, b);
  const std::vector<multigrid::LevelSize> sizes = cycle_of(ksp)->sizes();

  SparseRows shifted = a;
  for (int i = 0; i < a.size(); ++i) shifted.rows[i][i] += 0.1;
  set_values(matrix, shifted);
  expect_solved(shifted, b, solve(ksp, b));
  EXPECT_TRUE(reuses_all_aggregates(ksp));
  EXPECT_EQ(cycle_of(ksp)->sizes(), sizes);
  set_values(matrix, a);
  EXPECT_LE(distance(solve(ksp, b).x, first.x), 1e-12 * norm_of(first.x));

  const SparseRows wider = named("diffusion27", 10);
  set_values(matrix, wider);
  expect_solved(wider, b, solve(ksp, b));
  EXPECT_FALSE(levels_of(ksp).front().reuses_aggregates);
}

TEST_P(Multigrid, RandomGraphsGetTheSameHierarchyOnEveryRunAndBackEnd) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SparseRows graph = random_graph(300 + 200 * static_cast<int>(seed), seed, 1e-3);
    for (int i = 1; i < graph.size() && seed == 3; ++i) {  // a hub, whose rows outgrow every small table
      graph.rows[0][i] = graph.rows[i][0] -= 0.5;
      graph.rows[0][0] += 0.5;
      graph.rows[i][i] += 0.5;
    }
    const Entries rhs = graph.times(random_entries(graph.size(), seed));
    const Scoped<Mat> matrix = make_mat(graph);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpamg", deep);
    const Solved solved = solve(ksp, rhs);
    expect_solved(graph, rhs, solved);
    // One cycle, since a whole solve also depends on PETSc's MatMult(), whose sums on a GPU have no fixed order.
    const auto cycle = [&] { return solve(make_solver(matrix, "preonly", "mxpamg", deep), rhs).x; };
    EXPECT_EQ(cycle(), cycle());

    const Scoped<KSP> on_host = make_solver(matrix, "cg", "mxpamg", deep + "-mxp_backend host");
    solve(on_host, rhs);
    EXPECT_EQ(cycle_of(on_host)->sizes(), cycle_of(ksp)->sizes());
  }
}

TEST_P(Multigrid, AmgSolvesTransposesAndSurvivesBadInput) {
  const SparseRows flow = named("convection", 10).with_phases();
  const Scoped<Mat> matrix = make_mat(flow);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "mxpamg");
  for (const Scalar value : non_finite_scalars()) {
    for (const int column : {5, 6}) {
      SparseRows bad = flow;
      bad.rows[5][column] = value;
      set_values(matrix, bad);
      EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED) << value << ' ' << column;
    }
  }
  set_values(matrix, flow);
  expect_solved(flow, b, solve(ksp, b));
  expect_solved(flow.transposed(), b, solve(ksp, b, {}, true));

  int rank = 0;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  expect_solved(
      a, b, solve(make_solver(make_mat(a, nullptr, 1, rank == ranks_in() - 1 ? a.size() : 0), "mxpcg", "mxpamg"), b));
  EXPECT_GT(solve(SparseRows{}, {}, "mxpcg", "mxpamg").reason, 0);
}

TEST_P(Multigrid, MxpgamgIsGamgsOperatorUnderTheUsersOptions) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  // The finest level's steps down and up (0 if PETSc smooths) and coarse cycles, and whether the last level is
  // inverted.
  using Shape = std::tuple<int, int, int, bool>;
  for (const auto& [options, shape] :
       {std::pair{"", Shape{2, 2, 1, true}},
        {"-mg_levels_ksp_max_it 3 -pc_mg_cycle_type w -pc_gamg_coarse_eq_limit 10 -pc_gamg_threshold 0.02",
         {3, 3, 2, true}},
        {"-mg_levels_ksp_type richardson -mg_levels_ksp_richardson_scale 0.6", {2, 2, 1, true}},
        {"-pc_mg_distinct_smoothup -mg_levels_up_ksp_max_it 1 -mg_levels_up_pc_type jacobi", {2, 1, 1, true}},
        {"-mg_levels_pc_type sor", {0, 0, 1, true}},
        {"-mg_coarse_ksp_type cg -mg_coarse_pc_type jacobi -mg_coarse_ksp_rtol 1e-12 -mg_coarse_ksp_norm_type natural",
         {2, 2, 1, false}}}) {
    SCOPED_TRACE(options);
    const Entries native = solve(make_solver(matrix, "preonly", "gamg", options), b).x;
    const Scoped<KSP> ksp = make_solver(matrix, "preonly", "mxpgamg -pc_mxp_format fp32", options);
    EXPECT_LE(distance(solve(ksp, b).x, native), 1e-4 * norm_of(native));
    const multigrid::Level& finest = levels_of(ksp).front();
    EXPECT_EQ(Shape(finest.down.steps.size(), finest.up.steps.size(), finest.coarse_cycles,
                    levels_of(ksp).back().is_solved_directly),
              shape);
    EXPECT_EQ(cycle_of(ksp)->formats().front(), Format::fp32);
  }
}

TEST_P(Multigrid, AStockHierarchyIsCycledAndFollowsItsMatrix) {
  for (const char* pc : {"gamg", "mxpgamg"}) {
    const Scoped<Mat> matrix = make_mat(a);
    const int native = solve(make_solver(matrix, "cg", "gamg", "-ksp_norm_type unpreconditioned"), b).iterations;
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", pc);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved);
    EXPECT_LE(solved.iterations, native + 2);
    EXPECT_TRUE(has_properties(ksp, "pc.cycled_by=plugin " + default_finest_level));

    const SparseRows scaled = a.scaled(Entries(a.size(), 1e9), Entries(a.size(), 1));
    set_values(matrix, scaled);
    const Solved again = solve(ksp, b);
    expect_solved(scaled, b, again);
    EXPECT_LE(again.iterations, native + 2);
    expect_solved(scaled, b, solve(ksp, b, {}, true));
  }
  const Scoped<KSP> full = make_solver(make_mat(a, MATAIJ), "mxpgmres", "mxpgamg", "-pc_mg_type full");
  expect_solved(a, b, solve(full, b));
  EXPECT_EQ(cycle_of(full), nullptr);
}

TEST_P(Multigrid, MxpmgTakesItsLevelsFromADm) {
  constexpr int side = 17;
  const SparseRows square = uniform_plane(side);
  Scoped<DM> grid;
  ok(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, side, side, 1, PETSC_DECIDE,
                  1, 1, nullptr, nullptr, grid.out()));
  ok(DMSetUp(grid));
  Scoped<Mat> matrix;
  ok(DMCreateMatrix(grid, matrix.out()));
  set_values(matrix, square);
  const Entries rhs = random_entries(square.size(), 5);
  for (const char* type : {"mxpmg", "mg"}) {
    const Scoped<KSP> ksp =
        make_solver(matrix, "mxpcg", type, "-pc_mg_levels 3 -pc_mg_galerkin -mg_levels_pc_type jacobi");
    PC pc = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCSetDM(pc, grid));
    const Solved solved = solve(ksp, rhs);
    expect_solved(square, rhs, solved);
    EXPECT_LE(solved.iterations, 14);
    EXPECT_TRUE(has_properties(ksp, "pc.levels=3 pc.level.1.rows=81"));
  }
}

TEST_P(Multigrid, AStockPcThatIsMadeAgainFromTheSameMatricesGetsItsNewSmoothers) {
  const SparseRows square = uniform_plane(9);
  const Entries rhs = random_entries(square.size(), 7);
  const Scoped<Mat> matrix = make_mat(square, MATAIJ);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "none");
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  for (int round = 0; round < 2; ++round) {
    ok(PCSetType(pc, PCNONE));
    ok(PCSetType(pc, PCMG));
    ok(PCMGSetLevels(pc, 2, nullptr));
    ok(PCMGSetInterpolation(pc, 1, matrix));
    for (const int level : {0, 1}) {
      KSP smoother = nullptr;
      ok(PCMGGetSmoother(pc, level, &smoother));
      ok(KSPSetOperators(smoother, matrix, matrix));
    }
    expect_solved(square, rhs, solve(ksp, rhs), 1e-9);
    EXPECT_TRUE(has_properties(ksp, "pc.cycled_by=plugin pc.level.0.smoother=petsc"));
  }
}

}  // namespace
}  // namespace mxp::test
