// The residual that accepts a solve is that of the user's own product, whatever the entries seem to say.
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

using testing::HasSubstr;

class UsersOperator : public KrylovTest {
 protected:
  const SparseRows a = named("diffusion7", 4), flow = named("convection", 4).with_phases();
  const Entries b = random_entries(a.size(), 1);

  static SparseRows shifted(SparseRows matrix, double shift) {
    for (int i = 0; i < matrix.size(); ++i) matrix.rows[i][i] += shift;
    return matrix;
  }
  template <class Function>
  static void replace(Mat matrix, MatOperation operation, Function* function) {
    ok(MatSetOperation(matrix, operation, reinterpret_cast<void (*)()>(function)));
  }
};
MXP_ON_EVERY_TARGET(UsersOperator);

Mat substitute = nullptr;
PetscErrorCode multiply_substitute(Mat, Vec x, Vec y) { return MatMult(substitute, x, y); }

TEST_P(UsersOperator, AReplacedProductIsTheOperator) {
  const SparseRows real = shifted(a, 1);
  const Scoped<Mat> other = make_mat(real, MATAIJ);
  substitute = other;
  for (const char* type : {MATAIJ, MATBAIJ, MATDENSE}) {
    for (const bool transposed : {false, true}) {
      const Scoped<Mat> matrix = make_mat(a, type);
      replace(matrix, transposed ? MATOP_MULT_TRANSPOSE : MATOP_MULT, multiply_substitute);
      for (const std::string& method : symmetric_methods) {
        for (const char* pc : {"jacobi", "mxplu"}) {
          SCOPED_TRACE(text(type, " ", method, " ", pc, transposed ? ", transposed" : ""));
          const Scoped<KSP> ksp = make_solver(matrix, method, pc);
          expect_solved(real, b, solve(ksp, b, {}, transposed));
          EXPECT_TRUE(has_properties(ksp, "product=petsc"));
        }
      }
    }
  }
}

/// Nothing but the product's result shows this replacement, since the function is one of PETSc's.
TEST_P(UsersOperator, ACopyThatDiffersFromTheProductIsDropped) {
  for (const char* type : {MATAIJ, MATDENSE}) {
    const Scoped<Mat> matrix = make_mat(flow, type);
    replace(matrix, MATOP_MULT, MatMultTranspose);
    for (const std::string& method : general_methods) {
      for (const char* pc : {"jacobi", "mxplu"}) {
        SCOPED_TRACE(text(type, " ", method, " ", pc));
        const Scoped<KSP> ksp = make_solver(matrix, method, pc);
        expect_solved(flow.transposed(), b, solve(ksp, b));
        const bool had_copy = type == std::string(MATAIJ) || (method == "mxpir" && pc == std::string("mxplu"));
        EXPECT_TRUE(has_properties(ksp, text("format=fp64 product=petsc copy_dropped=", had_copy)));
      }
    }
  }
}

TEST_P(UsersOperator, SbaijIsItsUpperTriangleInsideTheDiagonalBlocksToo) {
  const SparseRows grid = named("diffusion7", 6);
  SparseRows upper = grid;
  for (int i = 0; i < grid.size(); ++i) upper.rows[i].erase(upper.rows[i].begin(), upper.rows[i].find(i));
  const Entries rhs = random_entries(grid.size(), 2);
  for (const int block_size : {1, 2, 3, 6}) {
    const Scoped<Mat> matrix = make_mat(upper, MATSBAIJ, block_size);
    for (const char* pc : {"jacobi", "mxpjacobi", "mxpamg"}) {
      SCOPED_TRACE(text(pc, ", blocks of ", block_size));
      const Scoped<KSP> ksp = make_solver(matrix, "mxpcg", pc);
      expect_solved(grid, rhs, solve(ksp, rhs));
      EXPECT_TRUE(has_properties(ksp, "format=fp32 product=plugin copy_dropped=0"));
    }
    EXPECT_LE(grid.relative_residual(rhs, solve(make_solver(matrix, "preonly", "mxpcholesky"), rhs).x), 1e-14);
  }
}

TEST_P(UsersOperator, AFactorizationInPlaceIsRefusedBeforeItOverwritesTheOperator) {
  for (const char* type : {MATAIJ, MATDENSE}) {
    for (const std::string& method : symmetric_methods) {
      const Scoped<Mat> matrix = make_mat(a, type, 1, a.size(), PETSC_COMM_SELF);
      const Scoped<KSP> ksp = make_solver(matrix, method, "lu", "-pc_factor_in_place");
      EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), HasSubstr("-pc_factor_in_place"));
      expect_solved(a, b, solve(make_solver(matrix, method, "jacobi"), b));
    }
  }
}

TEST_P(UsersOperator, AnOperatorThatASubsolverHasFactoredIsAnError) {
  for (const char* type : {MATAIJ, MATDENSE}) {
    const Scoped<Mat> matrix = make_mat(a, type);
    Scoped<Vec> x, rhs;
    ok(MatCreateVecs(matrix, x.out(), rhs.out()));
    scatter(b, rhs);
    const Scoped<KSP> ksp = make_solver(matrix, "mxpgmres", "bjacobi", "-sub_pc_type lu -sub_pc_factor_in_place");
    EXPECT_THAT(error_of([&] { return KSPSolve(ksp, rhs, x); }), HasSubstr("factored in place"));
  }
}

TEST_P(UsersOperator, AFactorizationInPlaceOfAnotherMatrixServes) {
  const Scoped<Mat> amat = make_mat(a, MATAIJ, 1, a.size(), PETSC_COMM_SELF),
                    pmat = make_mat(a, MATAIJ, 1, a.size(), PETSC_COMM_SELF);
  const Scoped<KSP> ksp = make_solver(amat, "mxpgmres", "ilu", "-pc_factor_in_place");
  ok(KSPSetOperators(ksp, amat, pmat));
  expect_solved(a, b, solve(ksp, b));
}

}  // namespace
}  // namespace mxp::test
