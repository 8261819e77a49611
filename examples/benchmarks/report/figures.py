"""Each figure of docs/performance.md: what to run, and how to show it."""

import os

import plots
import tables
from runs import Figure, Run

CORES = len(os.sched_getaffinity(0))
SOLVE = "petscmxp-solve -ksp_max_it 20000"
ON_GPU = f"{SOLVE} -mat_type aijcusparse"
FORMATS = "fp32 fp16x2 tf32 fp16 bf16 mxint8 e4m3 e5m2 mxfp8 mxfp6_e2m3 mxfp6_e3m2 mxfp4".split()
FORCED = "; ".join(f"mxpir mxplu -pc_mxp_format {name}" for name in FORMATS)
ELASTICITY = ("bench_elasticity -ne 59 -alpha 1e-3 -use_mat_nearnullspace -mat_type aijcusparse -ksp_rtol 1e-10 "
              "-ksp_norm_type unpreconditioned -ksp_converged_reason -log_stages -log_view -matptap_backend_cpu")

FIGURES = [
    Figure("dense", [
        Run("dense_benchmark -problems gauss:16384,gauss:32768,matern:32768,graded:32768:1e4"),
        Run("dense_benchmark -repeat 1 -problems gauss:49152,graded:32768:1e12"),
        Run("dense_benchmark -irs -problems dominant:32768,bie:32768"),
    ], tables.dense),
    Figure("dense-sizes", [
        Run("dense_benchmark -cpu_up_to 8192 -repeat 5 -problems "
            + ",".join(f"gauss:{n}" for n in (125, 250, 500, 1000, 1500, 2048, 3000, 4096, 6000, 8192)), blas_threads=CORES),
    ], tables.dense, plots.dense_sizes),
    Figure("dense-columns", [Run("dense_benchmark -problems gauss:16384 -rhs 16,128,512,1024,2048")], tables.dense),
    Figure("dense-upload", [Run("dense_benchmark -from_host -problems dominant:24576")], tables.dense),
    Figure("dense-profile", [Run("dense_profile gauss:32768")], tables.verbatim),
    Figure("formats", [
        Run(f"{SOLVE} -problem dominant,bie,matern,gauss,graded -size 4096 -mat_type densecuda -warm_up false "
            f"-solvers '{FORCED}'", may_fail=True),
    ], tables.formats),
    Figure("products", [Run("bench_products")], tables.verbatim),
    Figure("spmv", [Run("bench_spmv_gpu")], tables.spmv),
    Figure("fetch", [Run("bench_spmv_fetch")], tables.gathers, plots.gathers),
    Figure("krylov", [
        Run(f"{ON_GPU} -compare -repeat 3 -problem diffusion7:16,diffusion7:48,diffusion7:100,diffusion7:200,"
            "diffusion27:128 -solvers 'mxpcg jacobi'"),
        Run(f"{ON_GPU} -compare -problem convection:160 -solvers 'mxpgmres jacobi; mxpbcgs jacobi'"),
    ], tables.twins),
    Figure("multigrid", [
        Run(f"{ON_GPU} -problem diffusion7:200,diffusion27:128 "
            "-solvers 'cg gamg; mxpcg mxpgamg; mxpcg mxpamg; mxpcg mxpamg -refresh'"),
    ], tables.multigrid),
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
    Figure("cpu-dense", [
        Run(f"{SOLVE} -mxp_backend host -compare -repeat 3 -problem gauss:512,gauss:4096,gauss:8192,dominant:4096 "
            "-solvers 'mxpir mxplu'"),
        Run(f"{SOLVE} -mxp_backend host -compare -repeat 3 -problem matern:4096,matern:8192 "
            "-solvers 'mxpir mxpcholesky'"),
    ], tables.twins),
    Figure("cpu-spmv", [Run("bench_spmv_cpu")], tables.cpu_spmv),
    Figure("cpu-krylov", [
        Run(f"{SOLVE} -mxp_backend host -compare -problem {problem} -solvers '{solvers}'", ranks)
        for problem, solvers in (("diffusion7:128", "mxpcg jacobi"),
                                 ("convection:96", "mxpgmres jacobi; mxpbcgs jacobi"))
        for ranks in (1, 2)
    ], tables.twins),
    Figure("cpu-multigrid", [
        Run(f"{SOLVE} -mxp_backend host -problem diffusion7:100,diffusion27:72 "
            "-solvers 'cg gamg; cg hypre -pc_hypre_boomeramg_strong_threshold 0.5; mxpcg mxpgamg; mxpcg mxpamg'", ranks)
        for ranks in (1, 2)
    ], tables.multigrid),
    Figure("cpu-matrices", [
        Run("petscmxp-solve -mxp_backend host -f $PETSCMXP_MATRICES -compare "
            "-solvers 'mxpcg jacobi; mxpgmres jacobi; mxpbcgs jacobi; mxpcg mxpamg'", may_fail=True),
    ], tables.matrices),
]
