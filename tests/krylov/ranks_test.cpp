// What only several ranks have: reductions, layouts, communicators, and faults that one rank meets alone.
#include <cmath>

#include "api/error.hpp"
#include "loader/loader.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;
using Ranks = KrylovTest;

const std::pair<const char*, const char*> pairs[] = {{"mxpcg", "jacobi"},         {"mxpgmres", "mxpjacobi"},
                                                     {"mxpbcgs", "mxpchebyshev"}, {"mxpcg", "mxpamg"},
                                                     {"mxpir", "mxpgamg"},        {"cg", "mxpamg"}};

TEST_P(Ranks, AnIterationOfCgHasOneReductionUnlessItsPreconditionerIsApart) {
#ifndef PETSC_USE_LOG
  GTEST_SKIP() << "this PETSc counts no messages";
#else
  const SparseRows a = named("diffusion7", 14).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const std::tuple<const char*, const char*, int> cases[] = {{"mxpcg", "jacobi", 1},
                                                             {"mxpcg", "none", 1},
                                                             {"mxpcg", "mxpchebyshev -pc_mxp_degree 1", 2},
                                                             {"mxpbcgs", "jacobi", 3}};
  for (const auto& [method, pc, expected] : cases) {
    const auto reductions_in = [&, method = method, pc = pc](int iterations) {
      const Scoped<KSP> ksp = make_solver(make_mat(a), method, pc, text("-ksp_max_it ", iterations));
      const double before = petsc_allreduce_ct;
      EXPECT_EQ(solve(ksp, b).iterations, iterations);
      return petsc_allreduce_ct - before;
    };
    EXPECT_EQ(reductions_in(9) - reductions_in(4), ranks_in() > 1 ? 5 * expected : 0) << method << ' ' << pc;
  }
#endif
}

TEST_P(Ranks, AStepOfCgThatSolvesTheSystemIsNoBreakdown) {
  for (const int distinct_eigenvalues : {1, 2}) {
    SparseRows a{decltype(a.rows)(50)};
    for (int i = 0; i < a.size(); ++i) a.rows[i][i] = 3 + i % distinct_eigenvalues;
    const Entries b = random_entries(a.size(), 2);
    for (const char* options : {"", "-ksp_mxp_format fp32", "-ksp_mxp_format fp64"}) {
      const Solved solved = solve(a, b, "mxpcg", "none", options);
      expect_solved(a, b, solved);
      EXPECT_LE(solved.iterations, 3 * distinct_eigenvalues);
      EXPECT_EQ(solved.info.climbs, 0);
    }
  }
}

TEST_P(Ranks, AmgIsAsGoodAsOnOneRankWhereCoarseLevelsStaySpreadOrThePatternIsLopsided) {
  SparseRows lopsided = named("diffusion7", 12);
  for (int i = 0; i < lopsided.size(); i += 5) lopsided.rows[i][(i + lopsided.size() / 2) % lopsided.size()] -= 1e-3;
  for (const SparseRows& a : {named("diffusion7", 37), lopsided}) {
    const Entries b = random_entries(a.size(), 2);
    const Solved spread = solve(a, b, "mxpgmres", "mxpamg");
    expect_solved(a, b, spread);
    const Scoped<Mat> gathered = make_mat(a, nullptr, 1, rank_in() == 0 ? a.size() : 0);
    EXPECT_LE(spread.iterations, solve(make_solver(gathered, "mxpgmres", "mxpamg"), b).iterations + 2);
  }
}

TEST_P(Ranks, HalosTravelThroughTheMemoryThatMpiCanRead) {
  const SparseRows a = named("diffusion7", 6);
  for (const auto& [format, key] : {std::pair{"fp32", "rounded.transfer"}, {"fp64", "exact.transfer"}}) {
    const Scoped<KSP> ksp = make_solver(make_mat(a), "mxpcg", "jacobi", std::string("-ksp_mxp_format ") + format);
    solve(ksp, random_entries(a.size(), 3));
    if (GetParam().gpu && ranks_in() > 1) {
      EXPECT_THAT(property_of(ksp, key), testing::AnyOf("pinned", "gpu"));
    } else {
      EXPECT_EQ(property_of(ksp, key), ranks_in() > 1 ? "host" : "");
    }
  }
}

TEST_P(Ranks, RanksMayHaveFewRowsOrNone) {
  const SparseRows a = named(has_complex_scalars ? "magnetic" : "diffusion7", 7), tiny = random_graph(2, 1, 1);
  const Entries b = random_entries(a.size(), 4), tiny_b{1, 2};
  for (const auto& [method, pc] : pairs) {
    const Deadline deadline(text("an odd layout under ", method, ' ', pc));
    const char* options = "-ksp_norm_type unpreconditioned";
    for (const PetscInt rows : odd_layouts(a.size())) {
      SCOPED_TRACE(text(method, " ", pc, " on ", rows, " rows"));
      expect_solved(a, b, solve(make_solver(make_mat(a, nullptr, 1, rows), method, pc, options), b));
    }
    expect_solved(tiny, tiny_b, solve(tiny, tiny_b, method, pc, options));
  }
}

TEST_P(Ranks, SubcommunicatorsSolveSystemsOfTheirOwn) {
  const HalfTheWorld half;
  const SparseRows a = named("diffusion7", rank_in() % 2 ? 9 : 6);
  const Entries b = random_entries(a.size(), 5);
  for (const auto& [method, pc] : pairs) {
    const Deadline deadline(text("two halves under ", method, ' ', pc));
    const Scoped<Mat> matrix = make_mat(a, nullptr, 1, PETSC_DECIDE, half);
    expect_solved(a, b, solve(make_solver(matrix, method, pc, "-ksp_norm_type unpreconditioned"), b));
  }
}

TEST_P(Ranks, AFaultInOneRanksRowsGivesAllOneReason) {
  const SparseRows good = named("diffusion7", 6);
  const int last = good.size() - 1;
  for (const auto& [method, pc] : pairs) {
    if (std::string(pc) == "mxpgamg") continue;  // PETSc's own set-up meets the fault first
    for (const double diagonal : {double{NAN}, 0.0}) {
      const Deadline deadline(text("a diagonal of ", diagonal, " under ", method, ' ', pc));
      SparseRows a = good;
      for (auto& [column, entry] : a.rows[last]) entry = column == last ? diagonal : 0;
      const Solved solved = solve(a, random_entries(a.size(), 6), method, pc, "-ksp_max_it 100");
      EXPECT_LT(solved.reason, 0) << method << ' ' << pc;
      EXPECT_TRUE(is_same_on_all_ranks(solved.reason));
    }
  }
}

TEST_P(Ranks, AllRanksHearOfOnesLackOfMemory) {
  if (GetParam().is_portable()) GTEST_SKIP() << "the allocations are the same";
  const SparseRows a = named("diffusion7", 6), hard = beam(120);
  const std::tuple<const SparseRows*, const char*, const char*, const char*> cases[] = {
      {&a, "mxpcg", "jacobi", "-ksp_norm_type natural"},
      {&hard, "mxpcg", "jacobi", "-ksp_rtol 1e-20"},
      {&a, "mxpgmres", "bjacobi", "-ksp_pc_side left"},
      {&a, "mxpbcgs", "mxpjacobi", "-pc_mxp_block_size 2"},
      {&a, "mxpir", "mxpchebyshev", ""},
      {&a, "mxpcg", "mxpamg", "-pc_mxp_coarse_size 20"},
      {&a, "mxpcg", "gamg", ""},
      {&a, "cg", "mxpgamg", "-mg_levels_pc_type sor"}};
  for (const auto& one : cases) {
    const SparseRows& system = *std::get<0>(one);
    if (&system == &hard && GetParam().gpu && ranks_in() > 1) continue;  // ranks that share a GPU take too long
    SCOPED_TRACE(text(std::get<1>(one), ' ', std::get<2>(one)));
    const Entries b = random_entries(system.size(), 7);
    Scoped<KSP> ksp;
    const auto attempt = [&] {
      ksp = make_solver(make_mat(system), std::get<1>(one), std::get<2>(one), std::get<3>(one));
      EXPECT_LE(system.relative_residual(b, solve(ksp, b).x), 1e-7);
    };
    const auto solve_another = [&] {
      const Scoped<Mat> another = make_mat(system);
      ok(KSPSetOperators(ksp, another, another));
      EXPECT_LE(system.relative_residual(b, solve(ksp, b).x), 1e-7);
    };
    EXPECT_GT(refuse_each_allocation(backend(), attempt, solve_another), 0);
  }
}

TEST_P(Ranks, SoTheyDoWhenATransposedPreconditionerIsBuiltAtItsFirstUse) {
  if (GetParam().is_portable()) GTEST_SKIP() << "the allocations are the same";
  const SparseRows a = named("diffusion7", 4);
  const Entries b = random_entries(a.size(), 7);
  const Scoped<Mat> matrix = make_mat(a);
  for (const char* pc : {"mxpchebyshev", "mxpamg -pc_mxp_coarse_size 20"}) {
    SCOPED_TRACE(pc);
    Scoped<KSP> ksp;
    const auto prepare = [&] {
      ksp = make_solver(matrix, "gmres", pc);
      ok(KSPSetUp(ksp));
    };
    const auto attempt = [&] {  // not through GMRES, whose vectors an error would leave locked
      PC preconditioner = nullptr;
      Scoped<Vec> r, z;
      ok(KSPGetPC(ksp, &preconditioner));
      ok(MatCreateVecs(matrix, r.out(), z.out()));
      scatter(b, r);
      ok(PCApplyTranspose(preconditioner, r, z));
    };
    const auto solve_and_prepare = [&] {
      EXPECT_LE(a.relative_residual(b, solve(ksp, b, {}, true).x), 1e-7);
      prepare();
    };
    prepare();
    EXPECT_GT(refuse_each_allocation(backend(), attempt, solve_and_prepare), 0);
  }
}

TEST_P(Ranks, ACycleThatCouldNotClimbForLackOfMemoryIsViewedAndUsedAgain) {
  if (GetParam().is_portable()) GTEST_SKIP() << "the allocations are the same";
  const SparseRows a = beam(120);
  const Entries b = random_entries(a.size(), 7);
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "mxpamg", "-pc_mxp_coarse_size 20 -ksp_gmres_restart 120");
  ok(KSPSetUp(ksp));
  runtime().auditor = [](std::ptrdiff_t bytes, const char* label) {
    if (bytes > 0 && rank_in() == 0 && std::string_view(label) == "cycle's vector") {
      throw Error(Error::Kind::out_of_memory, "The test refuses the ", label);
    }
  };
  Scoped<Vec> x, rhs;
  ok(MatCreateVecs(matrix, x.out(), rhs.out()));
  scatter(b, rhs);
  EXPECT_THAT(error_of([&] { return KSPSolve(ksp, rhs, x); }), HasSubstr("The test refuses"));
  runtime().auditor = nullptr;
  EXPECT_TRUE(has_properties(ksp, "pc.cycled_by=plugin pc.level.0.smoother="));
  EXPECT_LE(a.relative_residual(b, solve(ksp, b).x), 1e-7);
}

TEST_P(Ranks, ASetUpThatRanOutOfMemoryIsRepeated) {
  const SparseRows a = named("diffusion7", 5);
  const Entries b = random_entries(a.size(), 7);
  for (const char* pc : {"mxpjacobi", "mxpchebyshev", "mxpamg", "mxpgamg"}) {
    const Deadline deadline(pc);
    const Scoped<Mat> matrix = make_mat(a), another = make_mat(a);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", pc);
    solve(ksp, b);
    ok(KSPSetOperators(ksp, another, another));
    runtime().auditor = [](std::ptrdiff_t bytes, const char* label) {
      if (bytes > 0 && rank_in() == 0) throw Error(Error::Kind::out_of_memory, "The test refuses the ", label);
    };
    EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), HasSubstr("The test refuses")) << pc;
    runtime().auditor = nullptr;
    expect_solved(a, b, solve(ksp, b));
  }
}

TEST_P(Ranks, AijmxpLeavesItsProductToPetscOnARankWithoutMemory) {
  const SparseRows a = named("diffusion7", 5);
  const Entries x = random_entries(a.size(), 8);
  const ScopedOptions options(target_options());
  const auto multiply = [&] {
    const Scoped<Mat> matrix = make_mat(a, MATAIJMXP);
    Scoped<Vec> in, out;
    ok(MatCreateVecs(matrix, in.out(), out.out()));
    scatter(x, in);
    EXPECT_EQ(MatMult(matrix, in, out), 0);
    EXPECT_LE(distance(gather(out), a.times(x)), 1e-12);
  };
  EXPECT_GT(refuse_each_allocation(backend(), multiply, [] {}), 0);
}

TEST_P(Ranks, OneRankWithoutAGpuDecidesForAll) {
  const Deadline deadline("a rank without a GPU");
  const SparseRows a = named("diffusion7", 6);
  const Entries b = random_entries(a.size(), 9);
  const bool is_last = rank_in() == ranks_in() - 1;
  Scoped<Vec> x, rhs;
  const Scoped<Mat> matrix = make_mat(a);
  ok(MatCreateVecs(matrix, x.out(), rhs.out()));
  scatter(b, rhs);
  const bool has_gpu = loader::try_cuda_backend({}, {}).backend;
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "jacobi",
                                      is_last   ? "-mxp_backend host"
                                      : has_gpu ? "-mxp_backend auto"
                                                : "-mxp_backend cuda");
  const std::string error = error_of([&] { return KSPSolve(ksp, rhs, x); });
  if (!has_gpu && ranks_in() > 1) {
    EXPECT_THAT(error, testing::AllOf(HasSubstr("-mxp_backend cuda cannot run"), HasSubstr("(on rank 0)")));
    return;
  }
  KSPMxpSolveInfo info{};
  ok(KSPMxpGetSolveInfo(ksp, &info));
  EXPECT_STREQ(info.backend, "host");
  EXPECT_LE(a.relative_residual(b, gather(x)), 1e-9);
}

MXP_ON_EVERY_TARGET(Ranks);

}  // namespace
}  // namespace mxp::test
