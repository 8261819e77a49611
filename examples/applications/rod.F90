! Solves for the temperature of a heated rod. Fortran programs load the plugin through options, as C programs do:
!   mpifort -ffree-line-length-none rod.F90 $(pkg-config --cflags --libs PETSc) -o rod
!   ./rod $(petscmxp-config --options) -ksp_type mxpcg -pc_type jacobi -ksp_rtol 1e-11
program rod
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none

  PetscInt, parameter :: n = 199
  PetscScalar, parameter :: diagonal = 2, neighbour = -1, heat = 1d0/(n + 1)**2
  PetscInt :: i
  PetscReal :: peak
  PetscErrorCode :: ierr
  Mat :: a
  Vec :: temperature, source
  KSP :: solver

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(MatCreate(PETSC_COMM_SELF, a, ierr))
  PetscCallA(MatSetSizes(a, n, n, n, n, ierr))
  PetscCallA(MatSetFromOptions(a, ierr))
  PetscCallA(MatSetUp(a, ierr))
  do i = 0, n - 1
    PetscCallA(MatSetValue(a, i, i, diagonal, INSERT_VALUES, ierr))
    if (i == 0) cycle
    PetscCallA(MatSetValue(a, i, i - 1, neighbour, INSERT_VALUES, ierr))
    PetscCallA(MatSetValue(a, i - 1, i, neighbour, INSERT_VALUES, ierr))
  end do
  PetscCallA(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatCreateVecs(a, temperature, source, ierr))
  PetscCallA(VecSet(source, heat, ierr))

  PetscCallA(KSPCreate(PETSC_COMM_SELF, solver, ierr))
  PetscCallA(KSPSetOperators(solver, a, a, ierr))
  PetscCallA(KSPSetFromOptions(solver, ierr))
  PetscCallA(KSPSolve(solver, source, temperature, ierr))

  ! The temperature is x (1 - x) / 2, so its peak is 1/8.
  PetscCallA(VecNorm(temperature, NORM_INFINITY, peak, ierr))
  print '(a, f15.12)', 'peak temperature:', peak

  PetscCallA(KSPDestroy(solver, ierr))
  PetscCallA(VecDestroy(temperature, ierr))
  PetscCallA(VecDestroy(source, ierr))
  PetscCallA(MatDestroy(a, ierr))
  PetscCallA(PetscFinalize(ierr))
end program rod
