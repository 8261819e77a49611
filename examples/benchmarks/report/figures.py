"""Each figure of docs/performance.md and ../results.md: what to run, and how to show it."""

import plots
import tables
from runs import CORES, Figure, Run

SOLVE = "petscmxp-solve -ksp_max_it 20000"
ON_GPU = f"{SOLVE} -mat_type aijcusparse"
FORMATS = "fp32 fp16x2 tf32 fp16 bf16 mxint8 e4m3 e5m2 mxfp8 mxfp6_e2m3 mxfp6_e3m2 mxfp4".split()
FORCED = "; ".join(f"mxpir mxplu -pc_mxp_format {name}" for name in FORMATS)
ELASTICITY = ("bench_elasticity -ne 59 -alpha 1e-3 -use_mat_nearnullspace -mat_type aijcusparse -ksp_rtol 1e-10 "
              "-ksp_norm_type unpreconditioned -ksp_converged_reason -log_stages -log_view -matptap_backend_cpu")
ON_CPU = f"{SOLVE} -mxp_backend host"
# Faster on two ranks than PETSc's default layout.
SCALAPACK = "-mat_scalapack_block_sizes 128,128 -mat_scalapack_grid_height 1"
MUMPS = "-pc_factor_mat_solver_type mumps"

FIGURES = [
    Figure("dense", [
        Run("dense_benchmark -problems gauss:16384,gauss:32768,matern:32768,graded:32768:1e4"),
        Run("dense_benchmark -repeat 1 -problems gauss:49152,gauss:73728,graded:32768:1e12"),
        Run("dense_benchmark -irs -problems dominant:32768,bie:32768"),
    ], tables.dense),
    Figure("dense-sizes", [
        Run("dense_benchmark -cpu_up_to 8192 -repeat 5 -problems "
            + ",".join(f"gauss:{n}" for n in (125, 250, 500, 1000, 1500, 2048, 3000, 4096, 6000, 8192)), blas_threads=CORES),
    ], tables.dense, plots.dense_sizes),
    Figure("dense-columns", [
        Run("dense_benchmark -problems gauss:16384 -rhs 16,128,512,1024,2048"),
        Run("dense_benchmark -repeat 1 -problems gauss:32768 -rhs 64,1000"),
    ], tables.dense),
    Figure("dense-upload", [Run("dense_benchmark -from_host -ksp_type preonly -problems dominant:32768,gauss:16384,gauss:32768")], tables.dense),
    Figure("dense-profile", [Run("dense_profile gauss:32768 dominant:32768")], details=tables.verbatim),
    Figure("formats", [
        Run(f"{SOLVE} -problem dominant,bie,matern,gauss,graded -size 4096 -mat_type densecuda -warm_up false "
            f"-solvers '{FORCED}'", may_fail=True),
    ], tables.formats),
    Figure("products", [Run("bench_products")], tables.products, details=tables.verbatim),
    Figure("spmv", [Run("bench_spmv_gpu")], tables.spmv, details=tables.spmv_kernels),
    Figure("fetch", [Run("bench_spmv_fetch")], details=tables.gathers, plot=plots.gathers),
    Figure("krylov", [
        Run(f"{ON_GPU} -compare -repeat 3 -problem diffusion7:16,diffusion7:48,diffusion7:100,diffusion7:200,"
            "diffusion27:128 -solvers 'mxpcg jacobi'"),
        Run(f"{ON_GPU} -compare -problem convection:160 -solvers 'mxpgmres jacobi; mxpbcgs jacobi'"),
    ], tables.beside_native),
    # cuSPARSE may hang in a process's second large GAMG set-up, so each has a process, which a tiny problem warms up.
    Figure("multigrid", [
        run for problem in ("diffusion7:200", "diffusion27:128") for run in (
            *(Run(f"{ON_GPU} -warm_up false -problem diffusion7:12,{problem} -solvers '{solver}'")
              for solver in ("cg gamg", "mxpcg mxpgamg")),
            Run(f"{ON_GPU} -problem {problem} -solvers 'mxpcg mxpamg; mxpcg mxpamg -refresh'"))
    ], lambda measured: tables.multigrid(measured.merged(without="diffusion7:12"))),
    Figure("multigrid-cores", [
        Run(f"{SOLVE} -problem diffusion7:200,diffusion27:128 -warm_up false -solvers 'cg gamg'", ranks=CORES),
    ], tables.times),
    Figure("elasticity", [
        Run(f"{ELASTICITY} -ksp_type {ksp} -pc_type {pc}")
        for ksp, pc in (("cg", "gamg"), ("mxpcg", "mxpgamg"), ("mxpcg", "mxpamg"))
    ], tables.elasticity),
    Figure("multigrid-sizes", [
        Run(f"{ON_GPU} -repeat 3 -solvers 'mxpcg mxpamg' -problem "
            + ",".join(f"diffusion7:{m}" for m in (32, 64, 128, 256))),
    ], tables.times, plots.growth),
    Figure("dense-complex", [
        Run("dense_benchmark -problems gauss:4096,gauss:16384,gauss:32768,scattering:32768,matern:32768"),
    ], lambda measured: tables.dense(measured, flops_per_operation=4)),
    Figure("krylov-complex", [
        Run(f"{ON_GPU} -compare -problem helmholtz:128 -solvers 'mxpgmres jacobi; mxpbcgs jacobi'"),
        Run(f"{ON_GPU} -compare -problem magnetic:128 -solvers 'mxpcg jacobi'"),
    ], tables.beside_native),
    Figure("cpu-dense-complex", [
        Run(f"{ON_CPU} -compare -repeat 3 -problem gauss:3072 -solvers 'mxpir mxplu'"),
    ], tables.beside_native),
    Figure("cpu-dense", [
        Run(f"{ON_CPU} -compare -repeat 3 -problem gauss:512,gauss:4096,gauss:8192,dominant:4096 "
            "-solvers 'mxpir mxplu'"),
        Run(f"{ON_CPU} -compare -repeat 3 -problem matern:4096,matern:8192 "
            "-solvers 'mxpir mxpcholesky'"),
    ], tables.beside_native),
    Figure("cpu-dense-columns", [
        Run(f"dense_columns {columns} matern:5000 graded:5000:1e2 graded:5000:1e7") for columns in (64, 1000)
    ], tables.cpu_columns),
    Figure("cpu-spmv", [Run("bench_spmv_cpu")], tables.cpu_spmv),
    Figure("cpu-krylov", [
        Run(f"{ON_CPU} -compare -problem {problem} -solvers '{solvers}'", ranks)
        for problem, solvers in (("diffusion7:128", "mxpcg jacobi"),
                                 ("convection:96", "mxpgmres jacobi; mxpbcgs jacobi"))
        for ranks in (1, 2)
    ], tables.beside_native),
    Figure("cpu-incomplete", [
        Run(f"{ON_CPU} -compare -problem {problem} -solvers '{solvers}'")
        for problem, solvers in (("diffusion7:96", "mxpcg icc"), ("convection:96", "mxpgmres ilu; mxpbcgs ilu"))
    ], tables.beside_native),
    Figure("cpu-sparse-direct", [
        Run(f"{ON_CPU} -warm_up false -problem {problem} -solvers 'preonly {pc} {MUMPS}; preonly mxp{pc}'")
        for problem, pc in (("diffusion7:56", "cholesky"), ("convection:48", "lu"))
    ], tables.direct),
    Figure("cpu-multigrid", [
        Run(f"{ON_CPU} -repeat 3 -problem diffusion7:100,diffusion27:72 "
            "-solvers 'cg gamg; cg hypre -pc_hypre_boomeramg_strong_threshold 0.5; mxpcg mxpgamg; mxpcg mxpamg'", ranks)
        for ranks in (1, 2)
    ], tables.multigrid),
    Figure("cpu-scalapack", [
        Run(f"{ON_CPU} -compare -warm_up false -repeat 3 -problem {problem} -solvers 'mxpir {pc}' {SCALAPACK}", 2)
        for problem, pc in (("gauss:8192", "mxplu"), ("matern:8192", "mxpcholesky"))
    ], tables.dense_ranks),
    Figure("cpu-many-dense", [
        run for cores in (4, 16) for problem, pc in (("gauss:16384", "lu"), ("matern:16384", "cholesky")) for run in (
            Run(f"{ON_CPU} -warm_up false -problem {problem} -solvers 'preonly {pc}'", blas_threads=cores),
            Run(f"{ON_CPU} -warm_up false -problem {problem} -solvers 'mxpir mxp{pc}'", cores))
    ], tables.dense_ranks, cores=16),
    Figure("cpu-many-sparse", [
        Run(f"{ON_CPU} -compare -warm_up false -problem {problem} -solvers '{solvers}'", ranks)
        for problem, solvers in (("diffusion7:160", "mxpcg jacobi"), ("convection:128", "mxpbcgs jacobi"))
        for ranks in (4, 16)
    ], tables.beside_native, cores=16),
    Figure("cpu-many-multigrid", [
        Run(f"{ON_CPU} -problem diffusion7:160 -solvers 'cg gamg; mxpcg mxpamg'", ranks) for ranks in (4, 16)
    ], tables.multigrid, cores=16),
    Figure("cpu-sparse-traffic", [
        Run(f"{ON_CPU} -compare -warm_up false -problem diffusion7:64 "
            "-solvers 'mxpcg jacobi; mxpbcgs jacobi; mxpgmres jacobi; mxpcg mxpamg'", 4),
    ], tables.sparse_traffic),
    Figure("cpu-dense-traffic", [
        Run(f"{ON_CPU} -warm_up false -problem {problem}:4096 -solvers 'mxpir {pc} -pc_mxp_format {name} "
            f"-pc_mxp_grid_rows {rows} -pc_mxp_grid_block 128'", ranks)
        for problem, pc, name, rows, ranks in (
            ("gauss", "mxplu", "fp32", 1, 2), ("gauss", "mxplu", "fp32", 1, 4), ("gauss", "mxplu", "fp32", 1, 8),
            ("gauss", "mxplu", "fp32", 2, 8), ("bie", "mxplu", "fp16", 1, 8), ("bie", "mxplu", "e4m3", 1, 8),
            ("matern", "mxpcholesky", "fp32", 1, 8))
    ], tables.dense_traffic),
    Figure("cpu-matrices", [
        Run("petscmxp-solve -mxp_backend host -f $PETSCMXP_MATRICES -compare "
            "-solvers 'mxpcg jacobi; mxpgmres jacobi; mxpbcgs jacobi; mxpcg mxpamg'", may_fail=True),
    ], tables.matrices_summary, details=tables.matrices),
]
