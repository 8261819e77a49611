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
#define KSPMXPMINRES "mxpminres"
#define KSPMXPGMRES "mxpgmres"
#define KSPMXPBCGS "mxpbcgs"

/* Sparse preconditioners */
#define PCMXPJACOBI "mxpjacobi"
#define PCMXPCHEBYSHEV "mxpchebyshev"
#define PCMXPAMG "mxpamg"
#define PCMXPGAMG "mxpgamg"
#define PCMXPMG "mxpmg"
#define PCMXPILU "mxpilu"
#define PCMXPICC "mxpicc"

/* Direct solvers, for dense and sparse matrices */
#define PCMXPLU "mxplu"
#define PCMXPCHOLESKY "mxpcholesky"
#define MATSOLVERMXP "mxp"

/* Matrices */
#define MATAIJMXP "aijmxp"
#define MATSEQAIJMXP "seqaijmxp"
#define MATMPIAIJMXP "mpiaijmxp"

/* Setters for -ksp_mxp_format, -pc_mxp_format, -mxp_backend and -mxp_kernels, which take the options' values, such as
   "fp16" or "auto". Call them after setting the type; an object of another type ignores them. A PC's take effect at its
   next set-up. */
PETSCMXP_EXTERN PetscErrorCode KSPMxpSetFormat(KSP ksp, const char format[]);
PETSCMXP_EXTERN PetscErrorCode KSPMxpSetBackend(KSP ksp, const char backend[]);
PETSCMXP_EXTERN PetscErrorCode KSPMxpSetKernels(KSP ksp, const char kernels[]);
PETSCMXP_EXTERN PetscErrorCode PCMxpSetFormat(PC pc, const char format[]);
PETSCMXP_EXTERN PetscErrorCode PCMxpSetBackend(PC pc, const char backend[]);
PETSCMXP_EXTERN PetscErrorCode PCMxpSetKernels(PC pc, const char kernels[]);

/* What a KSP's last solve did. The strings are static. */
typedef struct {
  const char* backend;     /* "host" or "cuda" */
  const char* format;      /* of the operator in the last iteration */
  PetscInt corrections;    /* true residuals computed in FP64, after the first */
  PetscInt climbs;         /* moves to a higher precision, or from classical refinement to GMRES */
  PetscReal residual_norm; /* the true 2-norm of b - A x; NaN if KSP_NORM_NONE spared it */
  PetscBool at_floor;      /* it stopped at the accuracy attainable in FP64, above the tolerance */
} KSPMxpSolveInfo;

/* An error unless the KSP is one of the plugin's and has solved. */
PETSCMXP_EXTERN PetscErrorCode KSPMxpGetSolveInfo(KSP ksp, KSPMxpSolveInfo* info);

/* Reads what the view of a KSP, PC or Mat says, as data: *value is a word or a number, or NULL if the object has no
   such property now. The string lasts until the next call on that object, or its destruction. Not collective: it tells
   what this rank did. A KSP of any type has its PC's properties under "pc.", as in "pc.level.0.format", and a stock lu
   or cholesky has its factor's. A stock gamg or mg has properties only through the plugin KSP that cycles it. Formats
   are named as in the options, and flags are 0 or 1.

   All, once set up:  backend = host|cuda
   If the ranks gather, each reports its leader's properties, and:
     gather.leaders (their number), gather.transfer = shared_memory|messages;
     or else gather.did_not_fit, if a lack of memory on a leader has moved the solver to the CPU
   KSP, of its last solve:
     method = cg|minres|gmres|bcgs|classical, restart, format (of the operator), vectors (their format), graph (a CUDA
   graph ran), iterations, corrections, restarts, escalations, norm_changes, copy_dropped (MatMult() differed from the
     entries), attainable_accuracy (it stopped there), product = plugin|petsc, rounded.MATRIX, exact.MATRIX,
     preconditioner = none|diagonal|folded|plugin|petsc, condition (CG's estimate), reused (it had nothing to set up),
     conversions (of the matrix, over all solves), hermitian (for CG)
   MATRIX stands for the keys of a compressed sparse matrix:
     format, vectors, kernels = portable|avx2|avx512|cuda, fetch = plain|readonly|texture|auto (not yet timed),
     diagonals (0 unless it is stored by them), diagonals_read (those that are neither constant nor mirror images),
     column_blocks, reordered, value_table, and in a solver on several ranks transfer = host|pinned|gpu
   aijmxp, of its diagonal block:  product = plugin|petsc, MATRIX, conversions, refreshes
   mxpjacobi:  block_size, blocks.fp16, blocks.fp32, blocks.fp64 (counts; none for points in FP64)
   mxpilu, mxpicc, and a stock ilu or icc that uses the plugin's factors:
     factorization = ilu|icc, hermitian (for icc), fill_levels, block_size, entries, format, shift, kernels,
     analyses (of a pattern, so far), escalations, triangular_solve = levels|colors|sweeps, triangular_levels,
     failure = missing_diagonal|zero_pivot
   A stock bjacobi or asm under a plugin KSP:  applied_by = plugin|petsc, blocks, and the keys above of its first block
   Multigrid and mxpchebyshev, with K = 0 for the finest level:
     cycled_by = plugin|petsc, levels, level.K.rows, level.K.entries, level.K.MATRIX, level.K.coarse_cycles,
     level.K.smoother = chebyshev|jacobi|l1jacobi|blockjacobi|ilu|petsc|inverse, level.K.steps (on the way down),
     level.K.nullity; and for mxpamg level.K.coarsening = smoothed|petrov_galerkin|unsmoothed|classical, symmetric,
     equilibrated (its rows), chosen_again (an earlier hierarchy converged badly), setup = new|partial|refreshed
   Sparse factorizations:
     factorization = lu|cholesky|ldlt, hermitian, ordering = metis|given|PETSc's name, matching,
     analyses (of a pattern, so far), format, first_format, chosen_by = option|device|history, escalations,
     escalated_by = slow_refinement|breakdown|many_solves, fronts, entries, bytes, replaced_pivots, refinement.steps,
     and kernels, triangle, failure, updates and update.K as below; package, if MUMPS or SuperLU_DIST has the factors
   Dense factorizations:
     factorization = lu|cholesky, hermitian (for Cholesky), interchanges = columns|rows, format, first_format,
     chosen_by = option|survey|history (of first_format), escalations,
     escalated_by = slow_refinement|breakdown|many_solves (the last), kernels, shift,
     triangle = lower|upper (the one used, if they differ), matrix_copied, panels, unpivoted_panels,
     inverted_blocks (their order), early_copy (the survey wrote the working copy),
     during_upload (it was factored then), failure = not_finite|singular|indefinite|unfinished;
     of a large matrix on one GPU look_ahead.threshold_panels, look_ahead.restored_panels (0 or 1), look_ahead.solves,
     look_ahead.solves_by_inverses, look_ahead.paired_updates;
     updates (the paths that they took, most flops first), update.K.share, update.K.format, update.K.kernel,
     update.K.scaling = none|tile|vector|uniform, update.K.tensor_cores, updates_aside (that ran beside a panel);
     on several ranks grid.rows, grid.columns, grid.block, grid.format (in which panels travel), grid.transfer;
     of the last refinement inside the PC, refinement.steps, refinement.columns, refinement.columns_alone,
     refinement.deflated (directions) */
PETSCMXP_EXTERN PetscErrorCode PetscMxpGetProperty(PetscObject object, const char key[], const char** value);

#endif
