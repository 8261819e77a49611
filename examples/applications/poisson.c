static const char help[] =
    "Solves -laplace u = f in the unit cube, with u = 0 on its faces. Options choose the solver:\n"
    "  example_poisson $(petscmxp-config --options) -ksp_type mxpcg -pc_type jacobi -da_refine 2\n";

#include <petscdmda.h>
#include <petscksp.h>

/* The grid holds the interior points. The stencil is exact for u = bump(x) bump(y) bump(z). */
static PetscReal bump(PetscInt i, PetscInt points) { return (i + 1.0) * (points - i) / PetscSqr(points + 1.0); }

static PetscErrorCode assemble(DM grid, Mat a, Vec f, Vec u) {
  DMDALocalInfo g;
  PetscScalar ***source, ***exact;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &g));
  const PetscReal wx = PetscSqr(g.mx + 1.0), wy = PetscSqr(g.my + 1.0), wz = PetscSqr(g.mz + 1.0);
  const PetscScalar weights[] = {2 * (wx + wy + wz), -wx, -wx, -wy, -wy, -wz, -wz};
  PetscCall(DMDAVecGetArray(grid, f, &source));
  PetscCall(DMDAVecGetArray(grid, u, &exact));
  for (PetscInt k = g.zs; k < g.zs + g.zm; ++k) {
    for (PetscInt j = g.ys; j < g.ys + g.ym; ++j) {
      for (PetscInt i = g.xs; i < g.xs + g.xm; ++i) {
        /* PETSc drops the neighbours that lie outside the grid. */
        const MatStencil at[] = {{k, j, i},     {k, j, i - 1}, {k, j, i + 1}, {k, j - 1, i},
                                 {k, j + 1, i}, {k - 1, j, i}, {k + 1, j, i}};
        PetscCall(MatSetValuesStencil(a, 1, at, 7, at, weights, INSERT_VALUES));
        const PetscReal x = bump(i, g.mx), y = bump(j, g.my), z = bump(k, g.mz);
        source[k][j][i] = 2 * (x * y + y * z + z * x);
        exact[k][j][i] = x * y * z;
      }
    }
  }
  PetscCall(DMDAVecRestoreArray(grid, f, &source));
  PetscCall(DMDAVecRestoreArray(grid, u, &exact));
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  DM grid;
  Mat a;
  Vec f, u, exact;
  KSP ksp;
  PetscReal error;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED,
                         DMDA_STENCIL_STAR, 25, 25, 25, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL,
                         NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &a));
  PetscCall(DMCreateGlobalVector(grid, &f));
  PetscCall(VecDuplicate(f, &u));
  PetscCall(VecDuplicate(f, &exact));
  PetscCall(assemble(grid, a, f, exact));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetTolerances(ksp, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, f, u));

  PetscCall(VecAXPY(u, -1, exact));
  PetscCall(VecNorm(u, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "largest error: %.2e\n", error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&f));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&exact));
  PetscCall(MatDestroy(&a));
  PetscCall(DMDestroy(&grid));
  return PetscFinalize();
}
