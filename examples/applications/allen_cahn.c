static const char help[] =
    "Shrinks a disc of one phase by the Allen-Cahn equation, u_t = eps^2 laplace u + u - u^3, on a periodic square.\n"
    "Each backward Euler step is a Newton solve, whose Jacobian is positive definite for steps below 1:\n"
    "  mpiexec -n 2 example_allen_cahn $(petscmxp-config --options) -ksp_type mxpcg -pc_type jacobi -ts_monitor\n";

#include <petscdmda.h>
#include <petscts.h>

static const PetscReal eps = 0.03;

static PetscErrorCode residual(DMDALocalInfo* g, PetscReal time, void* state, void* rate, void* result, void* context) {
  PetscScalar **u = state, **u_t = rate, **f = result;
  const PetscReal wx = PetscSqr(eps * g->mx), wy = PetscSqr(eps * g->my);

  PetscFunctionBeginUser;
  for (PetscInt j = g->ys; j < g->ys + g->ym; ++j) {
    for (PetscInt i = g->xs; i < g->xs + g->xm; ++i) {
      const PetscScalar here = u[j][i];
      const PetscScalar diffusion =
          wx * (u[j][i - 1] - 2 * here + u[j][i + 1]) + wy * (u[j - 1][i] - 2 * here + u[j + 1][i]);
      f[j][i] = u_t[j][i] - diffusion - here + here * here * here;
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode jacobian(DMDALocalInfo* g, PetscReal time, void* state, void* rate, PetscReal shift, Mat a, Mat p,
                               void* context) {
  PetscScalar** u = state;
  const PetscReal wx = PetscSqr(eps * g->mx), wy = PetscSqr(eps * g->my);

  PetscFunctionBeginUser;
  for (PetscInt j = g->ys; j < g->ys + g->ym; ++j) {
    for (PetscInt i = g->xs; i < g->xs + g->xm; ++i) {
      const MatStencil at[] = {{0, j, i}, {0, j, i - 1}, {0, j, i + 1}, {0, j - 1, i}, {0, j + 1, i}};
      const PetscScalar weights[] = {shift + 2 * (wx + wy) - 1 + 3 * PetscSqr(u[j][i]), -wx, -wx, -wy, -wy};
      PetscCall(MatSetValuesStencil(p, 1, at, 5, at, weights, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(p, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(p, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode place_disc(DM grid, Vec state) {
  DMDALocalInfo g;
  PetscScalar** u;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &g));
  PetscCall(DMDAVecGetArray(grid, state, &u));
  for (PetscInt j = g.ys; j < g.ys + g.ym; ++j) {
    for (PetscInt i = g.xs; i < g.xs + g.xm; ++i) {
      u[j][i] = tanh((0.3 - hypot((i + 0.5) / g.mx - 0.5, (j + 0.5) / g.my - 0.5)) / (sqrt(2) * eps));
    }
  }
  PetscCall(DMDAVecRestoreArray(grid, state, &u));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  DM grid;
  Vec u;
  TS ts;
  PetscScalar mean;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_STAR, 96, 96,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDATSSetIFunctionLocal(grid, INSERT_VALUES, residual, NULL));
  PetscCall(DMDATSSetIJacobianLocal(grid, jacobian, NULL));
  PetscCall(DMCreateGlobalVector(grid, &u));
  PetscCall(place_disc(grid, u));

  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, grid));
  PetscCall(TSSetType(ts, TSBEULER));
  PetscCall(TSSetTimeStep(ts, 0.5));
  PetscCall(TSSetMaxTime(ts, 10));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_MATCHSTEP));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));

  PetscCall(VecMean(u, &mean));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "area of the disc: %.12f\n", (1 + PetscRealPart(mean)) / 2));

  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&grid));
  return PetscFinalize();
}
