// Many lives of a solver leave the memory as it was, and all give the same bits.
// PETSCMXP_SOAK_CYCLES shortens the run, for slow checkers.
#include <malloc.h>

#include "problems/dense.hpp"
#include "problems/sparse.hpp"
#include "support/petsc.hpp"

namespace mxp::test {
namespace {

Scoped<Mat> sparse_matrix(const char* name) {
  const problems::Csr<PetscInt> rows = problems::SparseProblem(name, 7).rows<PetscInt>(0, 7 * 7 * 7);
  Scoped<Mat> matrix;
  ok(MatCreateSeqAIJ(PETSC_COMM_SELF, rows.rows(), rows.rows(), 7, nullptr, matrix.out()));
  ok(MatSeqAIJSetPreallocationCSR(matrix, rows.offsets.data(), rows.columns.data(), to_petsc(rows.values.data())));
  return matrix;
}

Scoped<Mat> dense_matrix(const char* name) {
  constexpr int n = 96;
  Scoped<Mat> matrix;
  PetscScalar* entries = nullptr;
  ok(MatCreateSeqDense(PETSC_COMM_SELF, n, n, nullptr, matrix.out()));
  ok(MatDenseGetArrayWrite(matrix, &entries));
  problems::DenseProblem(name, n).fill(0, n, from_petsc(entries), n);
  ok(MatDenseRestoreArrayWrite(matrix, &entries));
  return matrix;
}

double heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

class Soak : public PetscTest {
 protected:
  static void soak(Mat matrix, const std::string& options) {
    const char* wanted = std::getenv("PETSCMXP_SOAK_CYCLES");
    const int cycles = wanted ? std::atoi(wanted) : 1000;
    Scoped<Vec> x, b;
    ok(MatCreateVecs(matrix, x.out(), b.out()));
    ok(VecSetRandom(x, nullptr));
    ok(MatMult(matrix, x, b));
    const auto live_once = [&] {
      ok(KSPSolve(make_ksp(matrix, options + " -ksp_rtol 1e-10 -ksp_error_if_not_converged"), b, x));
      return gather(x);
    };

    const std::vector<Scalar> first = live_once();
    for (int cycle = 0; cycle < 20; ++cycle) live_once();  // pools and caches fill
    runtime().synchronize();
    const double heap = heap_bytes(), available = static_cast<double>(runtime().available_bytes());
    for (int cycle = 0; cycle < cycles; ++cycle) ASSERT_EQ(live_once(), first) << "in cycle " << cycle;
    runtime().synchronize();
    const double heap_growth = heap_bytes() - heap, device_growth = available - runtime().available_bytes();
    RecordProperty("heap_growth", std::to_string(heap_growth));
    // A leak of the smallest block would take 32 bytes a cycle.
    EXPECT_LT(heap_growth, 32e3);
    if (GetParam().gpu) {
      EXPECT_LE(device_growth, 0) << "unless another process uses this GPU";
    }
  }
};
MXP_ON_EVERY_TARGET(Soak);

TEST_P(Soak, Cg) { soak(sparse_matrix("diffusion7"), "-ksp_type mxpcg -pc_type jacobi"); }
TEST_P(Soak, Gmres) { soak(sparse_matrix("convection"), "-ksp_type mxpgmres -pc_type ilu"); }
TEST_P(Soak, Chebyshev) { soak(sparse_matrix("diffusion7"), "-ksp_type cg -pc_type mxpchebyshev"); }
TEST_P(Soak, Bicgstab) { soak(sparse_matrix("convection"), "-ksp_type mxpbcgs -pc_type mxpjacobi"); }
TEST_P(Soak, Icc) { soak(sparse_matrix("diffusion7"), "-ksp_type cg -pc_type mxpicc -pc_factor_levels 1"); }
TEST_P(Soak, Amg) { soak(sparse_matrix("diffusion7"), "-ksp_type mxpcg -pc_type mxpamg"); }
TEST_P(Soak, Gamg) { soak(sparse_matrix("diffusion7"), "-ksp_type mxpcg -pc_type mxpgamg"); }
TEST_P(Soak, Minres) { soak(sparse_matrix("diffusion7"), "-ksp_type mxpminres -pc_type jacobi"); }
TEST_P(Soak, SparseLu) { soak(sparse_matrix("convection"), "-ksp_type preonly -pc_type mxplu"); }
TEST_P(Soak, HermitianCholesky) {
  MXP_SKIP_IF_REAL();
  soak(sparse_matrix("magnetic"), "-ksp_type preonly -pc_type mxpcholesky");
}
TEST_P(Soak, Lu) { soak(dense_matrix("gauss"), "-ksp_type mxpir -pc_type mxplu"); }
TEST_P(Soak, Cholesky) { soak(dense_matrix("matern"), "-ksp_type mxpir -pc_type mxpcholesky"); }

}  // namespace
}  // namespace mxp::test
