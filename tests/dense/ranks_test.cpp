// The dense factorizations under a communicator of any size.
#include <cmath>

#include "support/petsc.hpp"

namespace mxp::test {
namespace {

class DenseRanksTest : public PetscTest {
 protected:
  static constexpr PetscInt n = 61;

  static Scoped<Mat> make_matrix() {
    Scoped<Mat> matrix;
    PetscInt first = 0, last = 0;
    ok(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, nullptr, matrix.out()));
    ok(MatGetOwnershipRange(matrix, &first, &last));
    for (PetscInt i = first; i < last; ++i) {
      for (PetscInt j = 0; j < n; ++j)
        ok(MatSetValue(matrix, i, j, std::sin(i * j + i) + 20 * (i == j), INSERT_VALUES));
    }
    ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    return matrix;
  }
};

TEST_P(DenseRanksTest, SeveralRanksArePointedToARedundantSolve) {
  int ranks = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  const Scoped<KSP> ksp = make_ksp(make_matrix(), "-ksp_type preonly -pc_type mxplu");
  const std::string error = error_of([&] { return KSPSetUp(ksp); });
  EXPECT_EQ(error.find("-pc_type redundant") != std::string::npos, ranks > 1) << error;
}

TEST_P(DenseRanksTest, ARedundantSolveIsExact) {
  const Scoped<Mat> matrix = make_matrix();
  Scoped<Vec> x, b;
  ok(MatCreateVecs(matrix, x.out(), b.out()));
  ok(VecSet(x, 1));
  ok(MatMult(matrix, x, b));
  ok(KSPSolve(make_ksp(matrix, "-ksp_type preonly -pc_type redundant -redundant_pc_type mxplu"), b, x));
  EXPECT_THAT(gather(x), testing::Each(testing::DoubleNear(1, 1e-14)));
}

MXP_ON_EVERY_TARGET(DenseRanksTest);

}  // namespace
}  // namespace mxp::test
