/* petsc-mxp: mixed-precision solvers for PETSc, with FP64 answers.

   Programs that load the plugin with -dll_append do not need this header. */
#ifndef PETSCMXP_H
#define PETSCMXP_H

#include <petscksp.h>

#ifdef __cplusplus
#define PETSCMXP_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define PETSCMXP_EXTERN extern __attribute__((visibility("default")))
#endif

/* Registers the plugin's types. Call it after each PetscInitialize(); further calls do nothing. */
PETSCMXP_EXTERN PetscErrorCode PetscMxpInitializePackage(void);

/* Krylov methods */
#define KSPMXPIR "mxpir"
#define KSPMXPCG "mxpcg"
#define KSPMXPGMRES "mxpgmres"
#define KSPMXPBCGS "mxpbcgs"

/* Dense factorizations */
#define PCMXPLU "mxplu"
#define PCMXPCHOLESKY "mxpcholesky"
#define MATSOLVERMXP "mxp"

/* Matrices */

#endif
