// PETSc's objects inside a plugin KSP, and the plugin's inside PETSc's.
#include <set>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {
namespace {

/// [A B^H; B -C] on one grid, as a MatNest whose upper block is a virtual transpose.
class Nested : public KrylovTest {
 protected:
  void SetUp() override {
    KrylovTest::SetUp();
    if (IsSkipped()) return;
    for (int i = 0; i < n; ++i) {
      coupling.rows[i] = {{i, 1.0}, {(i + 1) % n, -0.7 * phase(i)}};
      stabilization.rows[i][i] = -0.3;
    }
    a = make_mat(diffusion);
    lower = make_mat(coupling);
    c = make_mat(stabilization);
    ok(has_complex_scalars ? MatCreateHermitianTranspose(lower, upper.out()) : MatCreateTranspose(lower, upper.out()));
    const Mat blocks[] = {a, upper, lower, c};
    VecType vectors = nullptr;
    ok(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks, nest.out()));
    ok(MatGetVecType(a, &vectors));
    ok(MatSetVecType(nest, vectors));
  }

  /// In the nest's numbering, where each rank has its rows of both fields in turn.
  SparseRows whole(double scale_of_a = 1) const {
    const PetscInt* starts = nullptr;
    ok(MatGetOwnershipRanges(a, &starts));
    const auto row = [&](int field, int i) {
      const PetscInt* next = std::upper_bound(starts, starts + ranks_in() + 1, i);
      return static_cast<int>(i + (field == 0 ? next[-1] : next[0]));
    };
    SparseRows all{decltype(diffusion.rows)(2 * n)};
    for (int i = 0; i < n; ++i) {
      for (const auto& [j, value] : diffusion.rows[i]) all.rows[row(0, i)][row(0, j)] = scale_of_a * value;
      for (const auto& [j, value] : coupling.rows[i]) {
        all.rows[row(1, i)][row(0, j)] = value;
        all.rows[row(0, j)][row(1, i)] = conjugate(value);
      }
      all.rows[row(1, i)][row(1, i)] = stabilization.rows[i].at(i);
    }
    return all;
  }

  static KSP field_solver(KSP ksp, int field) {
    PC pc = nullptr;
    KSP* solvers = nullptr;
    ok(KSPGetPC(ksp, &pc));
    ok(PCFieldSplitGetSubKSP(pc, nullptr, &solvers));
    KSP found = solvers[field];
    ok(PetscFree(solvers));
    return found;
  }

  const SparseRows diffusion = named(has_complex_scalars ? "magnetic" : "diffusion7", 6);
  const int n = diffusion.size();
  SparseRows coupling{decltype(diffusion.rows)(n)}, stabilization = coupling;
  const Entries b = random_entries(2 * n, 1);
  Scoped<Mat> a, lower, upper, c, nest;
};
MXP_ON_EVERY_TARGET(Nested);

TEST_P(Nested, AMatNestHasEntriesAndItsBlocksAreFollowed) {
  const Scoped<KSP> ksp = make_solver(nest, "mxpgmres", "jacobi", "-ksp_gmres_restart 200");
  expect_solved(whole(), b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, "product=plugin format=fp32 conversions=1 copy_dropped=0"));
  ok(MatScale(a, 3));
  expect_solved(whole(3), b, solve(ksp, b));
  EXPECT_TRUE(has_properties(ksp, "product=plugin format=fp32 conversions=2 copy_dropped=0 escalations=0"));
}

TEST_P(Nested, ThePluginsSolversServeInsideFieldsplit) {
  const std::string schur = "-pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp ";
  for (const auto& [method, split] : std::vector<std::pair<std::string, std::string>>{
           {"mxpminres", "-pc_fieldsplit_type additive -fieldsplit_1_pc_type jacobi -fieldsplit_1_pc_jacobi_abs"},
           {"mxpminres", schur + "-pc_fieldsplit_schur_fact_type diag -fieldsplit_1_pc_type mxpjacobi"},
           {"mxpgmres", schur + "-pc_fieldsplit_schur_fact_type upper -fieldsplit_1_pc_type mxpamg"},
           {"mxpgmres", schur + "-fieldsplit_1_ksp_type mxpcg -fieldsplit_1_pc_type mxpchebyshev"}}) {
    SCOPED_TRACE(text(method, " ", split));
    const Scoped<KSP> ksp = make_solver(
        nest, method, "fieldsplit",
        "-fieldsplit_0_ksp_type preonly -fieldsplit_0_pc_type mxpamg -fieldsplit_1_ksp_type preonly " + split);
    const Solved solved = solve(ksp, b);
    expect_solved(whole(), b, solved);
    EXPECT_LT(solved.iterations, 90);
    EXPECT_TRUE(has_properties(ksp, "preconditioner=petsc copy_dropped=0"));
    EXPECT_TRUE(
        has_properties(field_solver(ksp, 0), text("pc.cycled_by=plugin pc.backend=", GetParam().backend_name())));
  }
}

TEST_P(Nested, TheDefaultTestCostsOneApplicationOfThePreconditioner) {
  static int applications = 0;
  const auto apply = +[](PC, Vec r, Vec z) {
    ++applications;
    return VecCopy(r, z);
  };
  for (const std::string method : {"mxpcg", "mxpminres", "mxpgmres", "mxpbcgs"}) {
    PC pc = nullptr;
    const Scoped<KSP> ksp = make_solver(a, method, "shell", "-ksp_mxp_copy auto -ksp_gmres_restart 99");
    ok(KSPGetPC(ksp, &pc));
    ok(PCShellSetApply(pc, apply));
    applications = 0;
    const Entries rhs = random_entries(n, 2);
    const Solved solved = solve(ksp, rhs);
    expect_solved(diffusion, rhs, solved);
    EXPECT_EQ(applications, solved.iterations * (method == "mxpbcgs" ? 2 : 1) + (method == "mxpminres" ? 2 : 1))
        << method;
  }
}

/// Copies would arrive in one array, whatever vector they are of.
TEST_P(Nested, AShellGetsTheSolversOwnArraysUnlessTheVectorsHaveGhosts) {
  if (GetParam().gpu && !has_device_types()) GTEST_SKIP();
  static std::set<const PetscScalar*> arrays;
  const auto apply = +[](PC, Vec r, Vec z) -> PetscErrorCode {
    const PetscScalar* array = nullptr;
    PetscCall(VecGetArrayReadAndMemType(r, &array, nullptr));
    arrays.insert(array);
    PetscCall(VecRestoreArrayReadAndMemType(r, &array));
    return VecCopy(r, z);
  };
  for (const bool has_ghosts : {false, true}) {
    if (has_ghosts && GetParam().gpu) continue;
    Scoped<Vec> x, rhs;
    PetscInt rows = 0;
    const PetscInt ghost = 0;
    ok(MatGetLocalSize(a, &rows, nullptr));
    ok(has_ghosts ? VecCreateGhost(PETSC_COMM_WORLD, rows, n, 1, &ghost, x.out()) : MatCreateVecs(a, x.out(), nullptr));
    ok(VecDuplicate(x, rhs.out()));
    ok(VecSet(rhs, 1));
    PC pc = nullptr;
    const Scoped<KSP> ksp = make_solver(a, "mxpbcgs", "shell", "-ksp_mxp_copy auto");
    ok(KSPGetPC(ksp, &pc));
    ok(PCShellSetApply(pc, apply));
    arrays.clear();
    ok(KSPSolve(ksp, rhs, x));
    EXPECT_LE(diffusion.relative_residual(Entries(n, 1), gather(x)), 1e-10);
    EXPECT_EQ(arrays.size() == 1, has_ghosts);
  }
}

}  // namespace
}  // namespace mxp::test
