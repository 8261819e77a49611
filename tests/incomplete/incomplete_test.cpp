// ILU and ICC, against PETSc's own factors and against residuals from plain loops.
#include <cmath>
#include <numeric>
#include <random>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

/// A diagonally dominant matrix of full blocks. Unless it is symmetric, its pattern is not either.
SparseRows random_blocks(int nodes, int size, unsigned seed, bool is_symmetric = false) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  SparseRows a{decltype(a.rows)(nodes * size)};
  for (int node = 0; node < nodes; ++node) {
    for (int k = 0; k < 4; ++k) {
      const int other = k == 0 ? node : static_cast<int>(random() % nodes);
      for (int i = node * size; i < (node + 1) * size; ++i) {
        for (int j = other * size; j < (other + 1) * size; ++j) {
          a.rows[i][j] = draw(uniform, random);
          if (is_symmetric) a.rows[j][i] = a.rows[i][j];
        }
      }
    }
  }
  for (int i = 0; i < a.size(); ++i) {
    a.rows[i][i] = 0;
    a.rows[i][i] = std::accumulate(a.rows[i].begin(), a.rows[i].end(), 0.1,
                                   [](double sum, const auto& entry) { return sum + abs(entry.second); });
  }
  return a;
}

class Incomplete : public KrylovTest {
 protected:
  static Entries apply(Mat matrix, const std::string& options, const Entries& r, bool transposed = false) {
    return solve(make_ksp(matrix, "-ksp_type preonly " + options), r, {}, transposed).x;
  }

  /// `options` are PETSc's, each with a % in place of its prefix.
  static void expect_petscs_factors(const SparseRows& a, const std::string& pc, const std::string& options,
                                    MatType type = nullptr, int block_size = 1) {
    SCOPED_TRACE(pc + " " + options + " " + (type ? type : "") + " in blocks of " + std::to_string(block_size));
    const auto with_prefix = [&](const char* prefix) {
      std::string words = options;
      for (auto at = words.find('%'); at != std::string::npos; at = words.find('%')) words.replace(at, 1, prefix);
      return words;
    };
    const Scoped<Mat> ours = make_mat(a, type, block_size), theirs = make_mat(a, type ? type : MATAIJ, block_size);
    const Entries r = random_entries(a.size(), 5);
    for (const bool transposed : {false, true}) {
      if (transposed && pc == "icc") continue;
      const Entries expected =
          apply(theirs, "-pc_type bjacobi -sub_pc_type " + pc + with_prefix(" -sub_pc_factor_"), r, transposed);
      const Entries found =
          apply(ours, "-pc_mxp_format fp64 -pc_type mxp" + pc + with_prefix(" -pc_factor_"), r, transposed);
      EXPECT_LE(distance(found, expected), 1e-11 * norm_of(expected)) << (transposed ? "transposed" : "");
    }
  }

  static PCFailedReason failure_of(KSP ksp) {
    PC pc = nullptr;
    PCFailedReason reason = PC_NOERROR;
    ok(KSPGetPC(ksp, &pc));
    ok(PCGetFailedReason(pc, &reason));
    return reason;
  }
};
MXP_ON_EVERY_TARGET(Incomplete);

TEST_P(Incomplete, EqualsPetscsFactorsInFp64) {
  for (int levels = 0; levels <= 2; ++levels) {
    const std::string fill = "%levels " + std::to_string(levels);
    for (const char* ordering : {"%mat_ordering_type natural", "%mat_ordering_type rcm"}) {
      expect_petscs_factors(random_blocks(300, 1, levels), "ilu", fill + ordering);
      expect_petscs_factors(random_blocks(300, 1, levels, true), "icc", fill + ordering);
      expect_petscs_factors(random_blocks(60, 3, levels), "ilu", fill + ordering, MATBAIJ, 3);
      expect_petscs_factors(random_blocks(60, 3, levels, true), "icc", fill + ordering, MATAIJ, 3);
    }
  }
  expect_petscs_factors(beam(30), "icc", "");
}

TEST_P(Incomplete, EqualsPetscsFactorsForEachBlockSize) {
  for (int size = 2; size <= 9; ++size) {
    expect_petscs_factors(random_blocks(45, size, size), "ilu", "%levels 1", MATBAIJ, size);
    expect_petscs_factors(random_blocks(45, size, size), "ilu", "", nullptr, size);
  }
  for (const int size : {1, 2}) expect_petscs_factors(random_blocks(45, size, 1, true), "icc", "", MATSBAIJ, size);
  expect_petscs_factors(random_blocks(90, 1, 1), "ilu", "", nullptr, 3);  // whose blocks are not full
}

/// PETSc has no Hermitian ICC, but without fill its ILU is the same preconditioner.
TEST_P(Incomplete, IccOfAHermitianMatrixIsItsIlu) {
  MXP_SKIP_IF_REAL();
  for (const int size : {1, 3}) {
    SparseRows a = random_blocks(90, size, 3, true);
    for (int i = 0; i < a.size(); ++i) {
      for (auto& [j, value] : a.rows[i]) value = conjugate_if(j < i, value);
    }
    const Entries r = random_entries(a.size(), 5);
    const Scoped<Mat> theirs = make_mat(a, MATAIJ, size);
    for (const bool is_declared : {false, true}) {
      // Only the declaration can tell of SBAIJ, and PETSc takes it only for scalar entries.
      const Scoped<Mat> ours = make_mat(a, is_declared && size == 1 ? MATSBAIJ : nullptr, size);
      if (is_declared) ok(MatSetOption(ours, MAT_HERMITIAN, PETSC_TRUE));
      const Scoped<KSP> ksp = make_solver(ours, "preonly", "mxpicc", "-pc_mxp_format fp64");
      for (const bool transposed : {false, true}) {
        SCOPED_TRACE(text("blocks of ", size, is_declared ? ", declared" : "", transposed ? ", transposed" : ""));
        const Entries found = solve(ksp, r, {}, transposed).x;
        EXPECT_TRUE(has_properties(ksp, "pc.factorization=icc pc.hermitian=1"));
        const Entries expected = apply(theirs, "-pc_type bjacobi", r, transposed);
        EXPECT_LE(distance(found, expected), 1e-11 * norm_of(expected));
      }
    }
  }
}

TEST_P(Incomplete, ShiftsAsPetscDoes) {
  SparseRows a = random_blocks(90, 1, 2, true);
  a.rows[0][0] = 0;
  for (const char* pc : {"ilu", "icc"}) {
    for (const char* shift : {"nonzero", "inblocks", "positive_definite"}) {
      expect_petscs_factors(a, pc, std::string("%shift_amount 0.25%shift_type ") + shift, MATAIJ);
    }
  }
}

TEST_P(Incomplete, PivotsWithinTheBlocksOfBaij) {
  SparseRows a = random_blocks(30, 2, 3);
  for (int i = 0; i < a.size(); i += 2) std::swap(a.rows[i], a.rows[i + 1]);
  a.rows[0][0] = 0;
  expect_petscs_factors(a, "ilu", "", MATBAIJ, 2);
}

TEST_P(Incomplete, ReachesColumnsBeyond16Bits) {
  if (ranks_in() > 1) GTEST_SKIP();
  expect_petscs_factors(random_blocks(70'000, 1, 4), "ilu", "");
}

TEST_P(Incomplete, ConvergesInEachFormatAndTriangularSolve) {
  for (const int size : {1, 3}) {
    // With complex scalars the first is Hermitian, and the second is not.
    const SparseRows a = size == 1 ? named("diffusion7", 12).with_phases() : random_blocks(300, size, 6, true);
    const bool is_hermitian = size == 1 || !has_complex_scalars;
    const Scoped<Mat> matrix = make_mat(a, nullptr, size);
    const Entries b = random_entries(a.size(), 1), c = random_entries(a.size(), 2);
    for (const std::string way : {"levels", "colors", "sweeps"}) {
      for (const std::string format : {"fp16", "fp32", "fp64"}) {
        const std::string options = text("-pc_mxp_triangular_solve ", way, " -pc_mxp_format ", format);
        SCOPED_TRACE(options);
        const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "mxpicc", options);
        expect_solved(a, b, solve(ksp, b));
        EXPECT_TRUE(has_properties(ksp, text("preconditioner=plugin pc.format=", format, " pc.triangular_solve=", way,
                                             " pc.block_size=", size, " pc.hermitian=", is_hermitian)));
        EXPECT_EQ(property_of(ksp, "pc.kernels") == "portable",
                  GetParam().is_portable() || way == "sweeps" || kernel_family() == KernelFamily::portable);

        const Entries m_b = apply(matrix, "-pc_type mxpicc " + options, b),
                      m_c = apply(matrix, "-pc_type mxpicc " + options, c);
        Scalar asymmetry = 0;
        for (int i = 0; i < a.size(); ++i)
          asymmetry += conjugate_if(is_hermitian, c[i]) * m_b[i] - conjugate_if(is_hermitian, m_c[i]) * b[i];
        EXPECT_LE(abs(asymmetry), 1e-9 * norm_of(c) * norm_of(m_b));
      }
    }
  }
}

TEST_P(Incomplete, KeepsNativeIterationsAndATrueResidualUnderStockKsps) {
  const SparseRows a = named("convection", 12).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a), host = make_mat(a, MATAIJ);
  for (const char* method : {"gmres", "bcgs"}) {
    const std::string options = "-ksp_rtol 1e-12 -ksp_pc_side right";
    const int native = solve(make_solver(host, method, "bjacobi", options), b).iterations;
    const Scoped<KSP> ksp = make_solver(matrix, method, "mxpilu", options);
    const Solved solved = solve(ksp, b);
    expect_solved(a, b, solved, 2e-12);
    EXPECT_NEAR(solved.iterations, native, 2);
    EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.triangular_solve=levels"));
  }
}

/// The first iterate of GMRES is a multiple of M b, so it shows the preconditioner.
TEST_P(Incomplete, AppliesStockBlockJacobiAndSchwarzAsPetscDoes) {
  const SparseRows a = random_blocks(120, 2, 7);
  const Entries b = random_entries(a.size(), 1);
  for (MatType type : {MATAIJ, MATBAIJ}) {
    const Scoped<Mat> matrix = make_mat(a, type, 2);
    for (const char* blocks : {"bjacobi", "bjacobi -pc_bjacobi_local_blocks 3 -sub_pc_factor_mat_ordering_type rcm",
                               "asm -sub_pc_factor_levels 1", "asm -pc_asm_type basic", "asm -pc_asm_type interpolate",
                               "asm -pc_asm_type none", "asm -pc_asm_overlap 0", "asm -pc_asm_blocks 6",
                               "asm -pc_asm_blocks 6 -pc_asm_type basic -sub_pc_type mxpilu -sub_pc_mxp_format fp64"}) {
      // Scotch would cut other subdomains at each call, and fails with 64-bit indices.
      const std::string pc = text(blocks, " -mat_partitioning_type current");
      SCOPED_TRACE(pc + " " + type);
      const std::string options = "-ksp_max_it 1 -ksp_pc_side right -ksp_mxp_format fp64";
      const Entries expected = solve(make_solver(matrix, "gmres", pc, options), b).x;
      const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", pc, options);
      EXPECT_LE(distance(solve(ksp, b).x, expected), 1e-11 * norm_of(expected));
      EXPECT_TRUE(has_properties(ksp, "preconditioner=plugin pc.applied_by=plugin pc.format=fp64"));

      const Scoped<KSP> rounded = make_solver(matrix, "mxpgmres", pc);
      const Solved forward = solve(rounded, b), backward = solve(rounded, b, {}, true);
      expect_solved(a, b, forward);
      expect_solved(a.transposed(), b, backward);
      EXPECT_LE(backward.iterations, forward.iterations + 4);
    }
  }
}

TEST_P(Incomplete, LeavesOtherBlockSolversToPetsc) {
  const SparseRows a = named("diffusion7", 6);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  for (const char* options :
       {"-sub_pc_type sor", "-sub_ksp_type richardson -sub_ksp_max_it 1", "-sub_pc_factor_mat_solver_type petsc"}) {
    const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "bjacobi", options);
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "preconditioner=petsc pc.applied_by=petsc")) << options;
  }
}

TEST_P(Incomplete, ServesTheDefaultPcAndGivesItBackToAStockKsp) {
  const SparseRows a = named("convection", 8).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> ksp = make_ksp(matrix, "-ksp_type mxpbcgs -ksp_rtol 1e-10 -ksp_pc_side right");
  expect_solved(a, b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, "preconditioner=plugin pc.factorization=ilu pc.format=fp32"));
  ok(KSPSetType(ksp, KSPGMRES));
  expect_solved(a, b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, "pc.factorization="));
}

TEST_P(Incomplete, GivesItsFactorAsAMat) {
  if (ranks_in() > 1) GTEST_SKIP();
  const SparseRows a = beam(12).with_phases();  // whose factors have no fill to drop
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a);
  for (const char* type : {"mxpicc", "ilu -pc_factor_mat_solver_type mxp"}) {
    const Scoped<KSP> ksp = make_solver(matrix, "preonly", type, "-pc_mxp_format fp64");
    PC pc = nullptr;
    Mat factor = nullptr;
    Scoped<Vec> x, rhs;
    ok(KSPSetUp(ksp));
    ok(KSPGetPC(ksp, &pc));
    ok(PCFactorGetMatrix(pc, &factor));
    ok(MatCreateVecs(matrix, x.out(), rhs.out()));
    scatter(b, rhs);
    ok(MatSolve(factor, rhs, x));
    EXPECT_LE(a.relative_residual(b, gather(x)), 1e-12);
    EXPECT_TRUE(has_properties(ksp, "pc.entries=54 pc.format=fp64"));
    EXPECT_THAT(view_of(ksp), ::testing::HasSubstr("triangular solve"));
  }
}

TEST_P(Incomplete, KeepsItsAnalysisWhileThePatternStays) {
  const SparseRows a = random_blocks(200, 1, 8), other = random_blocks(200, 1, 9);
  const SparseRows scaled = a.scaled(Entries(a.size(), 1e-100), Entries(a.size(), 3));
  const Entries b = random_entries(a.size(), 1);
  for (const char* pc : {"mxpilu -pc_factor_zeropivot 0", "bjacobi -sub_pc_factor_zeropivot 0"}) {
    const Scoped<Mat> matrix = make_mat(a), same = make_mat(a), different = make_mat(other);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", pc);
    const int iterations = solve(ksp, b).iterations;
    set_values(matrix, scaled);
    const Solved solved = solve(ksp, b);
    expect_solved(scaled, b, solved);
    EXPECT_NEAR(solved.iterations, iterations, 1);
    ok(KSPSetOperators(ksp, same, same));
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "pc.analyses=1 pc.format=fp32"));
    ok(KSPSetOperators(ksp, different, different));
    expect_solved(other, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "pc.analyses=2"));
  }
}

TEST_P(Incomplete, StoresSensitiveFactorsInFp64) {
  const SparseRows a = beam(600).with_phases();
  const Entries b = a.times(random_entries(a.size(), 1));
  const Scoped<Mat> matrix = make_mat(a, nullptr, 1, rank_in() == 0 ? a.size() : 0);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", "mxpicc");
  const Solved solved = solve(ksp, b);
  expect_solved(a, b, solved);
  EXPECT_LE(solved.iterations, 5);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp64 vectors=fp64 pc.triangular_solve=levels"));
}

TEST_P(Incomplete, ReportsAZeroPivotAndRecovers) {
  const SparseRows a = random_blocks(60, 1, 10);
  SparseRows singular = a;
  singular.rows[0][0] = 0;
  const Entries b = random_entries(a.size(), 1);
  for (const std::string pc : {"mxpilu", "bjacobi", "asm"}) {
    const Scoped<Mat> matrix = make_mat(singular);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", pc);
    EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED) << pc;
    EXPECT_EQ(failure_of(ksp), pc == "mxpilu" ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_SUBPC_ERROR);
    EXPECT_TRUE(has_properties(ksp, "pc.failure=zero_pivot"));
    set_values(matrix, a);
    expect_solved(a, b, solve(ksp, b));
  }
}

TEST_P(Incomplete, ReportsAMissingDiagonalUnlessItMayBeFilled) {
  SparseRows a = named("diffusion7", 4);
  a.rows[5].erase(5);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "mxpilu");
  EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED);
  EXPECT_EQ(failure_of(ksp), PC_FACTOR_STRUCT_ZEROPIVOT);
  expect_solved(a, b, solve(make_solver(matrix, "mxpgmres", "mxpilu", "-pc_factor_diagonal_fill"), b));
}

TEST_P(Incomplete, PassesOnANanAndRefusesOtherFormats) {
  SparseRows a = named("diffusion7", 5);
  const Entries b = random_entries(a.size(), 1);
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> refused = make_solver(matrix, "mxpcg", "mxpicc", "-pc_mxp_format e4m3");
  EXPECT_THAT(error_of([&] { return KSPSetUp(refused); }), ::testing::HasSubstr("fp16, fp32 or fp64"));
  a.rows[7][7] = NAN;
  EXPECT_LT(solve(a, b, "mxpcg", "mxpicc").reason, 0);
  for (const Scalar poison : non_finite_scalars()) {
    a.rows[7][7] = poison;
    for (const char* pc : {"mxpicc", "mxpilu"}) EXPECT_LT(solve(a, b, "mxpgmres", pc).reason, 0) << pc << ' ' << poison;
  }
}

TEST_P(Incomplete, WorksWithEmptyRanks) {
  const SparseRows a = named("convection", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
  for (const PetscInt rows : odd_layouts(a.size())) {
    const Scoped<Mat> matrix = make_mat(a, nullptr, 1, rows);
    for (const char* pc : {"mxpilu -pc_factor_levels 1 -pc_mxp_triangular_solve colors", "bjacobi", "asm"}) {
      expect_solved(a, b, solve(make_solver(matrix, "mxpbcgs", pc), b));
    }
  }
}

}  // namespace
}  // namespace mxp::test
