// Good systems, through every way in which PETSc reaches a direct solver.
#include <random>

#include "api/error.hpp"
#include "problems/dense.hpp"
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

using DenseSolveTest = DenseTest;

TEST_P(DenseSolveTest, EveryNamedProblemIsSolvedInLowPrecisionOnEveryRoute) {
  for (const std::string_view name : problems::dense_names) {
    const Entries a(std::string(name).c_str(), 333);
    const char* method = name == "matern" ? "cholesky" : "lu";
    for (const std::string& route : routes(method)) {
      EXPECT_TRUE(has_properties(expect_solved(a, route), text("pc.backend=", GetParam().backend_name(),
                                                               " pc.format=fp32 pc.factorization=", method,
                                                               " pc.kernels=", name_of(kernel_family()))))
          << name << ", " << route;
    }
  }
}

TEST_P(DenseSolveTest, RandomSizesAndStridesAreSolvedAndTheMatrixIsLeftAlone) {
  std::mt19937 generator(7);
  for (int trial = 0; trial < 24; ++trial) {
    const int n = trial < 4 ? trial : static_cast<int>(generator() % 300),
              spare_rows = static_cast<int>(generator() % 4);
    const bool is_definite = trial % 3 == 2;
    const Entries a(is_definite ? "matern" : "gauss", n, 1, trial);
    const std::string route = routes(is_definite ? "cholesky" : "lu")[trial / 3 % 3];
    SCOPED_TRACE(route + ", n = " + std::to_string(n));
    const Scoped<Mat> matrix = make_matrix(a, trial % 2 ? MATDENSE : nullptr, spare_rows);
    const Scoped<KSP> ksp = make_ksp(matrix, route);
    expect_solved(ksp, a);
    expect_solved(ksp, a, true);
    EXPECT_TRUE(values_of(matrix) == a.values);
  }
}

TEST_P(DenseSolveTest, MxpirShowsTheIterationsAndDoesNotRepeatThemInside) {
  const Entries a("gauss", 200);
  for (const char* pc : {"mxplu", "lu -pc_factor_mat_solver_type mxp"}) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), std::string("-ksp_type mxpir -ksp_rtol 1e-2 -pc_type ") + pc);
    EXPECT_THAT(expect_solved(ksp, a).iterations, testing::AllOf(testing::Ge(2), testing::Le(5)));
    EXPECT_TRUE(has_properties(ksp, "pc.factorization=lu pc.refinement.steps="));
  }
}

TEST_P(DenseSolveTest, PlainGmresAndBlockJacobiAreNotFooled) {
  const Entries a("bie", 150);
  for (const char* options :
       {"-pc_type mxplu", "-pc_type bjacobi -pc_bjacobi_local_blocks 3 -sub_pc_type mxplu",
        "-pc_type bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_type lu -sub_pc_factor_mat_solver_type mxp"}) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a, MATAIJ), std::string("-ksp_type gmres -ksp_rtol 1e-13 ") + options);
    const Vector exact = random_vector(a.n);
    const Solved solved = solve(ksp, a.times(exact));
    EXPECT_GT(solved.reason, 0);
    EXPECT_LE(forward_error(solved.x, exact, Vector(a.n, 1)), 1e-11) << options;
  }
}

TEST_P(DenseSolveTest, AijAndMpidenseMatricesAreTaken) {
  const Entries a("gauss", 90);
  for (const std::string& route : routes("lu")) {
    expect_solved(make_ksp(make_matrix(a, MATMPIDENSE), route), a);
    if (ranks_in() == 1 || route != routes("lu")[2]) expect_solved(make_ksp(make_matrix(a, MATAIJ), route), a);
  }
}

TEST_P(DenseSolveTest, OtherSparseFormatsAreMadeDenseInFull) {
  const Entries a("matern", 70);
  const Scoped<Mat> aij = make_matrix(a, MATAIJ);
  ok(MatSetOption(aij, MAT_HERMITIAN, PETSC_TRUE));
  for (const char* type : {MATSBAIJ, MATBAIJ, has_device_types() ? "aijcusparse" : MATAIJPERM}) {
    Scoped<Mat> converted;
    ok(MatConvert(aij, type, MAT_INITIAL_MATRIX, converted.out()));
    expect_solved(make_ksp(converted, routes("cholesky")[1]), a);
  }
}

TEST_P(DenseSolveTest, ManyRightHandSidesAreRefinedAsABlock) {
  for (const int columns : {2, 37, 520}) {
    const bool is_definite = columns == 37;
    const Entries a(is_definite ? "matern" : "rowscaled", columns > 100 ? 60 : 270);
    Vector b = random_vector(a.n * columns);
    std::fill_n(b.begin(), a.n, 0);
    const Scoped<Mat> rhs = make_block(a.n, columns, b, nullptr, 3), x = make_block(a.n, columns, b, MATDENSE, 1);
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(is_definite ? "cholesky" : "lu")[1]);
    PC pc = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCMatApply(pc, rhs, x));
    expect_block_solved(a, b, x);
    EXPECT_TRUE(has_properties(ksp, "pc.refinement.columns_alone=0"));
  }
}

TEST_P(DenseSolveTest, ABlockIsRefinedWhateverTheScalesOfItsColumnsAndTheGenerationOfTheGpu) {
  const Entries a("rowscaled", 270);
  Vector b = random_vector(a.n * 6);
  for (int i = 0; i < std::ssize(b); ++i) b[i] *= i / a.n % 2 ? 1e60 : 1e-60;
  for (const char* limit : {"", " -mxp_cuda_max_capability 75"}) {
    const Scoped<Mat> x = make_block(a.n, 6, Vector(b.size()));
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[1] + limit);
    ok(KSPMatSolve(ksp, make_block(a.n, 6, b), x));
    expect_block_solved(a, b, x);
    EXPECT_TRUE(has_properties(ksp, "pc.refinement.columns_alone=0 pc.escalations=0")) << limit;
  }
}

TEST_P(DenseSolveTest, OneGpuInvertsDiagonalBlocksAfterEachFactorization) {
  if (!GetParam().gpu || ranks_in() > 1) GTEST_SKIP() << "it takes one rank with a GPU";
  Scoped<KSP> ksp;
  for (const char* name : {"gauss", "rowscaled", "graded"}) {
    const Entries a(name, 1300);
    const Vector b = random_vector(a.n * 3);
    const Scoped<Mat> matrix = make_matrix(a), x = make_block(a.n, 3, Vector(b.size()));
    if (!ksp) ksp = make_ksp(matrix, "-ksp_type mxpir -pc_type mxplu");
    ok(KSPSetOperators(ksp, matrix, matrix));
    ok(KSPMatSolve(ksp, make_block(a.n, 3, b), x));
    expect_block_solved(a, b, x);
    EXPECT_TRUE(has_properties(ksp, "pc.inverted_blocks=256 pc.refinement.columns_alone=0")) << name;
  }
}

TEST_P(DenseSolveTest, KspMatSolveIsBlockedOnEveryRoute) {
  const Entries a("gauss", 140);
  const Vector b = random_vector(a.n * 5);
  for (const std::string& route : routes("lu")) {
    const Scoped<Mat> x = make_block(a.n, 5, Vector(b.size()));
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), route);
    expect_solved(ksp, a, true);  // which must leave no trace
    ok(KSPMatSolve(ksp, make_block(a.n, 5, b), x));
    expect_block_solved(a, b, x);
    EXPECT_TRUE(has_properties(ksp, "pc.refinement.columns=5")) << route;
  }
}

TEST_P(DenseSolveTest, KspMatSolveUnderMxpirKeepsTheMeaningOfItsOptions) {
  const Entries a("gauss", 140);
  const Vector b = random_vector(a.n * 3);
  const auto reason_with = [&](const std::string& options) {
    const Scoped<Mat> x = make_block(a.n, 3, Vector(b.size()));
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), "-ksp_type mxpir " + options);
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    ok(KSPMatSolve(ksp, make_block(a.n, 3, b), x));
    ok(KSPGetConvergedReason(ksp, &reason));
    if (reason > 0) expect_block_solved(a, b, x);
    return reason;
  };
  EXPECT_EQ(reason_with("-pc_type mxplu -ksp_rtol 1e-9"), KSP_CONVERGED_RTOL);
  EXPECT_EQ(reason_with("-pc_type mxplu -ksp_rtol 1e-20"), KSP_CONVERGED_HAPPY_BREAKDOWN);
  EXPECT_EQ(reason_with("-pc_type mxplu -ksp_max_it 1"), KSP_DIVERGED_ITS);
  EXPECT_GT(reason_with("-pc_type mxplu -ksp_initial_guess_nonzero"), 0);
  EXPECT_GT(reason_with(ranks_in() == 1 ? "-pc_type lu" : "-pc_type redundant"), 0);
}

TEST_P(DenseSolveTest, KspMatSolveUnderMxpirSolvesTheUsersSystemAfterPetscHasScaledIt) {
  if (PETSC_VERSION_GE(3, 26, 0)) GTEST_SKIP() << "PETSc no longer has -ksp_diagonal_scale";
  Entries a("dominant", 50);
  for (int i = 0; i < a.n; ++i) a(i, i) *= 1 + i;
  const Vector b = random_vector(a.n * 3);
  for (const char* fix : {"", "-ksp_diagonal_scale_fix"}) {
    const Scoped<Mat> x = make_block(a.n, 3, b);
    const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes("lu")[0] + " -ksp_diagonal_scale " + fix);
    ok(KSPMatSolve(ksp, make_block(a.n, 3, b), x));
    expect_block_solved(a, b, x);
  }
}

TEST_P(DenseSolveTest, AFactorMatrixOutlastsChangesToItsSource) {
  const ScopedOptions options(target_options());
  const Entries a("gauss", 100);
  const Scoped<Mat> matrix = make_matrix(a);
  Scoped<Mat> factor;
  ok(MatGetFactor(matrix, MATSOLVERMXP, MAT_FACTOR_LU, factor.out()));
  ok(MatLUFactorSymbolic(factor, matrix, nullptr, nullptr, nullptr));
  ok(MatLUFactorNumeric(factor, matrix, nullptr));
  ok(MatZeroEntries(matrix));

  const Vector b = random_vector(a.n * 4);
  const Scoped<Mat> x = make_block(a.n, 4, Vector(b.size()));
  ok(MatMatSolve(factor, make_block(a.n, 4, b), x));
  expect_block_solved(a, b, x);
  ok(MatMatSolveTranspose(factor, make_block(a.n, 4, b), x));
  expect_block_solved(a.transposed(), b, x);
}

TEST_P(DenseSolveTest, NewEntriesAreFollowedWithAndWithoutReuse) {
  for (const char* options : {"-ksp_type mxpir", "-ksp_type mxpir -ksp_reuse_preconditioner"}) {
    Entries a("gauss", 120);
    const Scoped<Mat> matrix = make_matrix(a);
    const Scoped<KSP> ksp = make_ksp(matrix, std::string("-pc_type mxplu ") + options);
    expect_solved(ksp, a);
    for (int i = 0; i < a.n; ++i) a(i, i) += 1e-3;
    set_values(matrix, a.values);
    expect_solved(ksp, a);
  }
}

TEST_P(DenseSolveTest, MxpirFollowsAChangeThatPetscNeverHearsOf) {
  const auto keep_pointer = [](Mat matrix, bool is_dense) {
    PetscScalar* entries = nullptr;
    Mat block = nullptr;
    if (!is_dense) ok(MatGetDiagonalBlock(matrix, &block));
    ok(is_dense ? MatDenseGetArray(matrix, &entries) : MatSeqAIJGetArray(block, &entries));
    PetscScalar* const kept = entries;
    ok(is_dense ? MatDenseRestoreArray(matrix, &entries) : MatSeqAIJRestoreArray(block, &entries));
    return kept;
  };
  const std::pair<bool, const char*> cases[] = {
      {true, "mxplu"}, {true, "lu -pc_factor_mat_solver_type mxp"}, {false, "mxplu"}};
  for (const auto& [is_dense, pc] : cases) {
    SCOPED_TRACE(pc);
    Entries a("gauss", 70);
    const Scoped<Mat> matrix = make_matrix(a, is_dense ? MATDENSE : MATAIJ, is_dense ? 2 : 0);
    PetscScalar* const kept = keep_pointer(matrix, is_dense);
    const Scoped<KSP> ksp = make_ksp(matrix, std::string("-ksp_type mxpir -pc_type ") + pc);
    ok(KSPSetUp(ksp));
    for (const double change : {1.0, 0.0, 1e-9, 100.0}) {
      a(0, 0) += change;
      if (rank_in() == 0) kept[0] += change;
      expect_solved(ksp, a);
    }
    const Vector b = random_vector(2 * a.n);
    const Scoped<Mat> x = make_block(a.n, 2, b, MATDENSE);
    ok(KSPMatSolve(ksp, make_block(a.n, 2, b, MATDENSE), x));
    expect_block_solved(a, b, x);
  }
}

TEST_P(DenseSolveTest, ThePcGivesItsFactorAsAMatrixThatOutlastsIt) {
  const Entries a("matern", 60);
  for (const char* type : {PCMXPLU, PCMXPCHOLESKY}) {
    Scoped<KSP> ksp = make_ksp(make_matrix(a), std::string("-ksp_type preonly -pc_type ") + type);
    PC pc = nullptr;
    Mat factor = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCFactorGetMatrix(pc, &factor));
    ok(KSPSetUp(ksp));
    MatFactorType kind = MAT_FACTOR_NONE;
    MatSolverType package = nullptr;
    ok(MatGetFactorType(factor, &kind));
    ok(PCFactorGetMatSolverType(pc, &package));
    EXPECT_EQ(kind, type == std::string(PCMXPLU) ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY);
    EXPECT_STREQ(package, MATSOLVERMXP);
    EXPECT_TRUE(has_properties(factor, "format=fp32"));

    Scoped<Mat> kept;
    ok(PetscObjectReference(reinterpret_cast<PetscObject>(*kept.out() = factor)));
    ksp = {};
    const Vector b = random_vector(2 * a.n);
    const Scoped<Mat> x = make_block(a.n, 2, b);
    ok(MatMatSolve(kept, make_block(a.n, 2, b), x));
    expect_block_solved(a, b, x);
  }
}

TEST_P(DenseSolveTest, TheDefaultSolversAreStillPetscs) {
  const Entries a("dominant", 20);
  for (const char* type : {MATSEQDENSE, MATSEQAIJ}) {
    const Scoped<KSP> ksp = make_ksp(make_matrix(a, type, 0, {PETSC_COMM_SELF}), "-ksp_type preonly -pc_type lu");
    ok(KSPSetUp(ksp));
    EXPECT_TRUE(has_properties(ksp, "pc.backend= pc.factorization="));
  }
}

MXP_ON_EVERY_TARGET(DenseSolveTest);

}  // namespace
}  // namespace mxp::test
