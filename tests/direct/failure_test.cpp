// Matrices that the sparse direct solvers cannot factor, or have no room for.
#include <string_view>

#include "direct/fixture.hpp"

namespace mxp::test {
namespace {

class SparseDirectFailures : public SparseDirectTest {
 protected:
  void TearDown() override {
    if (!IsSkipped()) runtime().auditor = nullptr;
    SparseDirectTest::TearDown();
  }

  static void refuse_factors() {
    runtime().auditor = [](std::ptrdiff_t bytes, const char* label) {
      if (bytes > 0 && std::string_view(label) == "sparse factors") throw Error(Error::Kind::out_of_memory, "No room");
    };
  }

  const SparseRows good = named("diffusion7", 5).with_phases();
  const Entries b = random_entries(good.size(), 1);
};
MXP_ON_EVERY_TARGET(SparseDirectFailures);

TEST_P(SparseDirectFailures, ABadMatrixGivesAReasonAndTheNextIsSolved) {
  SparseRows empty_line = good, not_finite = good, twin_lines = good;
  for (auto& [j, value] : empty_line.rows[7]) value = empty_line.rows[j][7] = 0;
  not_finite.rows[3][3] = NAN;
  for (const int i : {0, 1}) {
    for (auto& [j, value] : twin_lines.rows[i]) value = twin_lines.rows[j][i] = j < 2;
  }
  for (const char* method : {"lu", "cholesky"}) {
    for (const std::string& route : routes(method)) {
      const Scoped<Mat> matrix = make_mat(good);
      const Scoped<KSP> ksp = make_ksp(matrix, route);
      for (const SparseRows* bad : {&empty_line, &not_finite, &twin_lines}) {
        set_values(matrix, *bad);
        EXPECT_EQ(solve(ksp, b).reason, KSP_DIVERGED_PC_FAILED) << route;
        set_values(matrix, good);
        expect_backward_stable(ksp, good);
      }
    }
  }
}

TEST_P(SparseDirectFailures, ABadImaginaryPartGivesAReason) {
  MXP_SKIP_IF_REAL();
  for (const double bad : {NAN, INFINITY}) {
    for (const int column : {3, 4}) {
      SparseRows a = good;
      parts_at(&a.rows[3][column])[scalar_parts - 1] = bad;
      for (const char* method : {"lu", "cholesky"})
        EXPECT_EQ(solve(make_ksp(make_mat(a), routes(method)[0]), b).reason, KSP_DIVERGED_PC_FAILED) << method << bad;
    }
  }
}

TEST_P(SparseDirectFailures, ANanInTheRightHandSideIsPassedOn) {
  Entries spoilt = b;
  parts_at(&spoilt.back())[scalar_parts - 1] = NAN;
  for (const std::string& route : routes("lu")) {
    const Scoped<KSP> ksp = make_ksp(make_mat(good), route);
    EXPECT_FALSE(is_finite(solve(ksp, spoilt).x.front())) << route;
    expect_backward_stable(ksp, good);
  }
}

TEST_P(SparseDirectFailures, AConsistentSingularSystemIsSolvedWithItsNullSpace) {
  SparseRows a = named("neumann", 5);
  for (auto& row : a.rows) {
    for (auto& [j, value] : row) value *= phase(1);
  }
  const Entries consistent = a.times(b);
  const Scoped<Mat> matrix = make_mat(a);
  Scoped<MatNullSpace> constants;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  ok(MatSetNullSpace(matrix, constants));
  for (const std::string& route : routes("cholesky")) {
    const Solved solved = solve(make_ksp(matrix, route), consistent);
    EXPECT_GT(solved.reason, 0) << route;
    EXPECT_LE(a.relative_residual(consistent, solved.x), 1e-13) << route;
  }
}

/// In its natural order an arrow matrix fills in completely, which takes terabytes here.
TEST_P(SparseDirectFailures, WhatCannotFitIsRefusedWithItsSize) {
  constexpr int n = 1'000'000;
  if (GetParam().is_portable()) GTEST_SKIP();
  Scoped<Mat> arrow;
  ok(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 2, nullptr, 1, nullptr, arrow.out()));
  PetscInt first = 0, last = 0;
  ok(MatGetOwnershipRange(arrow, &first, &last));
  for (PetscInt i = first; i < last; ++i) {
    ok(MatSetValue(arrow, i, 0, 1, INSERT_VALUES));
    ok(MatSetValue(arrow, i, i, 2, INSERT_VALUES));
  }
  ok(MatAssemblyBegin(arrow, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(arrow, MAT_FINAL_ASSEMBLY));
  const Scoped<KSP> ksp = make_ksp(arrow, routes("lu")[0] + "-pc_factor_mat_ordering_type natural");
  EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), testing::ContainsRegex("needs [0-9]{7} MiB"));
}

TEST_P(SparseDirectFailures, FactorsThatAreRefusedGoElsewhere) {
  const SparseRows a = named("convection", 6).with_phases();
  const Scoped<Mat> matrix = make_mat(a);
  const Scoped<KSP> ksp = make_ksp(matrix, routes("lu")[0] + (GetParam().gpu ? "-mxp_backend auto" : ""));
  refuse_factors();
  if (GetParam().gpu) {
    expect_backward_stable(ksp, a);
    EXPECT_TRUE(has_properties(ksp, "pc.backend=host pc.factorization=lu"));
    return;
  }
#if defined(PETSC_HAVE_MUMPS) || defined(PETSC_HAVE_SUPERLU_DIST)
  if (ranks_in() > 1) {
    for (const bool transposed : {false, true}) expect_backward_stable(ksp, a, transposed);
    EXPECT_THAT(property_of(ksp, "pc.package"), testing::AnyOf("mumps", "superlu_dist"));
    return;
  }
#endif
  EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), testing::HasSubstr("No room"));
}

}  // namespace
}  // namespace mxp::test
