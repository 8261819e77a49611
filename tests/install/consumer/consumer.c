/* Links the plugin, and solves diag(1, ..., 10) x = (1, ..., 1) with it. */
#include <petscmxp.h>

int main(int argc, char** argv) {
  Mat a;
  Vec x, b;
  KSP ksp;
  PetscScalar sum;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscMxpInitializePackage());
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 10, 10, 1, NULL, &a));
  for (PetscInt i = 0; i < 10; ++i) PetscCall(MatSetValue(a, i, i, i + 1.0, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetType(ksp, KSPMXPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-13, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecSum(x, &sum));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "the sum is %.11f\n", PetscRealPart(sum)));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&a));
  return PetscFinalize();
}
