// Operators of every kind, and operators that change.
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

class Operators : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
  const Entries ones = Entries(a.size(), 1);
};
MXP_ON_EVERY_TARGET(Operators);

/// y = A x, with a relative error of about `noise` that differs from call to call.
struct Shell {
  Mat matrix;
  double noise = 0;
  unsigned calls = 0;

  static PetscErrorCode multiply(Mat self, Vec x, Vec y) {
    Shell* shell = nullptr;
    PetscCall(MatShellGetContext(self, &shell));
    PetscCall(MatMult(shell->matrix, x, y));
    Entries entries = gather(y);
    const Entries errors = random_entries(static_cast<int>(entries.size()), ++shell->calls);
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i] *= 1 + shell->noise * real_part(errors[i]);
    scatter(entries, y);
    return 0;
  }

  Scoped<Mat> make() {
    PetscInt rows = 0;
    Scoped<Mat> shell;
    ok(MatGetLocalSize(matrix, &rows, nullptr));
    ok(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DECIDE, PETSC_DECIDE, this, shell.out()));
    ok(MatShellSetOperation(shell, MATOP_MULT, reinterpret_cast<void (*)()>(multiply)));
    return shell;
  }
};

TEST_P(Operators, BlockAndDenseTypesSolve) {
  const SparseRows symmetric = named("diffusion7", 6);    // as SBAIJ needs
  const std::string slices = "-mat_sell_slice_height 8";  // MatMult() may refuse the default of a PETSc with CUDA
  const auto make_as = [&](const std::string& type) {
    const ScopedOptions sell(slices);
    return make_mat(type == MATSBAIJ ? symmetric : a, type.c_str(), type == MATDENSE ? 1 : 2);
  };
  for (const std::string type : {MATAIJ, MATBAIJ, MATSBAIJ, MATSELL, MATDENSE}) {
    const Scoped<Mat> matrix = make_as(type);
    for (const std::string& method : symmetric_methods) {
      SCOPED_TRACE(text(type, " ", method));
      const Solved solved = solve(make_solver(matrix, method, "jacobi", slices), b);
      expect_solved(type == MATSBAIJ ? symmetric : a, b, solved);
      EXPECT_STREQ(solved.info.format,
                   type == MATDENSE || method == "mxpir" || method == "mxpminres" ? "fp64" : "fp32");
    }
    EXPECT_EQ(solve(make_solver(matrix, "mxpcg", "jacobi", slices + " -ksp_rtol 1e-30"), b).reason,
              KSP_CONVERGED_HAPPY_BREAKDOWN);
  }
}

TEST_P(Operators, AShellRunsInFp64AndRefusesAForcedFormat) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  Shell shell{matrix};
  const Scoped<Mat> amat = shell.make();
  for (const std::string& method : symmetric_methods) {
    const Scoped<KSP> ksp = make_solver(amat, method, "jacobi");
    ok(KSPSetOperators(ksp, amat, matrix));
    expect_solved(a, b, solve(ksp, b));
    EXPECT_TRUE(has_properties(ksp, "product=petsc format=fp64 exact.format="));
  }
  Scoped<Vec> x, rhs;
  ok(MatCreateVecs(amat, x.out(), rhs.out()));
  const Scoped<KSP> forced = make_solver(amat, "mxpcg", "none", "-ksp_mxp_format fp16");
  EXPECT_THAT(error_of([&] { return KSPSolve(forced, rhs, x); }), HasSubstr("-ksp_mxp_format fp16 cannot run"));
}

TEST_P(Operators, ANoisyOperatorEndsAtItsOwnAccuracyUnlessThatIsTooPoor) {
  const Scoped<Mat> matrix = make_mat(a, MATAIJ);
  for (const std::string& method : symmetric_methods) {
    SCOPED_TRACE(method);
    for (const double noise : {1e-7, 3e-2}) {
      Shell shell{matrix, noise};
      const Scoped<Mat> amat = shell.make();
      const Scoped<KSP> ksp = make_solver(amat, method, "bjacobi");
      ok(KSPSetOperators(ksp, amat, matrix));
      const Solved solved = solve(ksp, b);
      EXPECT_LT(solved.iterations, 150);
      if (noise > 1e-3) {
        EXPECT_LT(solved.reason, 0);
        continue;
      }
      EXPECT_EQ(solved.reason, KSP_CONVERGED_HAPPY_BREAKDOWN);
      EXPECT_LE(a.relative_residual(b, solved.x), 10 * noise);
    }
  }
}

TEST_P(Operators, ThePreconditionerMayComeFromAnotherMatrix) {
  const SparseRows flow = named("convection", 6).with_phases();
  const Scoped<Mat> amat = make_mat(flow), pmat = make_mat(a);
  for (const std::string& method : general_methods) {
    for (const char* pc : {"jacobi", "mxpchebyshev", "bjacobi"}) {
      const Scoped<KSP> ksp = make_solver(amat, method, pc);
      ok(KSPSetOperators(ksp, amat, pmat));
      expect_solved(flow, b, solve(ksp, b));
    }
  }
}

TEST_P(Operators, NewValuesPatternsAndSizesAreFollowed) {
  Entries scale = random_entries(a.size(), 2);
  for (Scalar& entry : scale) entry = std::exp(real_part(entry) / 4);
  const SparseRows rescaled = a.scaled(scale, scale), wider = named("diffusion27", 6), smaller = named("diffusion7", 4);
  for (const std::string& method : symmetric_methods) {
    for (const char* pc : {"jacobi", "mxpchebyshev", "jacobi -ksp_reuse_preconditioner"}) {
      SCOPED_TRACE(method + " " + pc);
      const Scoped<Mat> matrix = make_mat(a);
      const Scoped<KSP> ksp = make_solver(matrix, method, pc);
      expect_solved(a, b, solve(ksp, b));
      for (const SparseRows* next : {&rescaled, &wider}) {
        set_values(matrix, *next);
        expect_solved(*next, b, solve(ksp, b));
      }
      const Scoped<Mat> small = make_mat(smaller);
      const Entries short_b = random_entries(smaller.size(), 3);
      ok(KSPReset(ksp));
      ok(KSPSetOperators(ksp, small, small));
      expect_solved(smaller, short_b, solve(ksp, short_b));
    }
  }
}

TEST_P(Operators, AChangeThatPetscNeverHearsOfIsFollowed) {
  for (const std::string type : {MATAIJ, MATAIJMXP, MATBAIJ}) {
    for (const bool transposed : {false, true}) {
      SCOPED_TRACE(text(type, transposed ? ", transposed" : ""));
      if (type == MATAIJMXP && has_device_types()) continue;  // its host array is then not the one in use
      const bool is_blocked = type == MATBAIJ;
      const Scoped<Mat> matrix = make_mat(a, type.c_str());
      Mat block = nullptr;
      PetscScalar* values = nullptr;
      ok(MatGetDiagonalBlock(matrix, &block));
      ok(is_blocked ? MatSeqBAIJGetArray(block, &values) : MatSeqAIJGetArray(block, &values));
      PetscScalar* const kept = values;
      ok(is_blocked ? MatSeqBAIJRestoreArray(block, &values) : MatSeqAIJRestoreArray(block, &values));
      const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "none");
      SparseRows changed = transposed ? a.transposed() : a;
      expect_solved(changed, b, solve(ksp, b, {}, transposed));

      changed.rows[0][0] *= 3;
      if (rank_in() == 0) kept[0] *= 3;
      expect_solved(changed, b, solve(ksp, b, {}, transposed));
    }
  }
}

TEST_P(Operators, SuchAChangeIsFollowedBesideAFarLargerEntry) {
  SparseRows uneven{{{{0, 1.0}, {1, 1e18}}, {{0, 1.0}, {1, 3e18}}}};
  const Entries rhs{1, 2};
  const Scoped<Mat> matrix = make_mat(uneven, MATBAIJ, 1, 2, PETSC_COMM_SELF);
  PetscScalar* values = nullptr;
  ok(MatSeqBAIJGetArray(matrix, &values));
  PetscScalar* const kept = values;
  ok(MatSeqBAIJRestoreArray(matrix, &values));
  const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "jacobi");
  expect_solved(uneven, rhs, solve(ksp, rhs));
  kept[0] = petsc_scalar(uneven.rows[0][0] = from_parts<Scalar>(has_complex_scalars ? 1 : 2, 1));
  expect_solved(uneven, rhs, solve(ksp, rhs));
}

TEST_P(Operators, RanksMayHaveNoRows) {
  const Scoped<Mat> matrix = make_mat(a, nullptr, 1, rank_in() == ranks_in() - 1 ? a.size() : 0);
  const SparseRows one{{{{0, 3.0}}}};
  for (const std::string& method : symmetric_methods) {
    for (const char* pc : {"jacobi", "none", "mxpchebyshev", "mxpjacobi -pc_mxp_block_size 5"}) {
      SCOPED_TRACE(method + " " + pc);
      expect_solved(a, b, solve(make_solver(matrix, method, pc), b));
      const Solved tiny = solve(one, {2}, method, pc);
      EXPECT_GT(tiny.reason, 0);
      MXP_EXPECT_CLOSE(tiny.x[0], 2.0 / 3, 1e-10);
    }
    EXPECT_GT(solve(SparseRows{}, {}, method, "jacobi").reason, 0);
  }
}

TEST_P(Operators, EachFetchPathSolvesAndIsNamed) {
  if (!GetParam().gpu || GetParam().is_portable()) GTEST_SKIP();
  for (const std::string fetch : {"plain", "readonly", "texture"}) {
    for (const std::string format : {"fp32", "fp64"}) {
      const Scoped<KSP> ksp =
          make_solver(make_mat(a), "mxpcg", "jacobi", text("-mxp_spmv_fetch ", fetch, " -ksp_mxp_format ", format));
      expect_solved(a, b, solve(ksp, b));
      EXPECT_EQ(property_of(ksp, format == "fp64" ? "exact.fetch" : "rounded.fetch"), fetch);
    }
  }
}

}  // namespace
}  // namespace mxp::test
