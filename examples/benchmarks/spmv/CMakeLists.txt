if(PETSc_IS_COMPLEX)
  return()
endif()

add_executable(bench_spmv_cpu cpu.cpp)
target_link_libraries(bench_spmv_cpu PRIVATE mxp_problems mxp_loader PETSc::PETSc mxp_warnings)

if(MXP_WITH_CUDA)
  add_executable(bench_spmv_gpu gpu.cpp)
  target_link_libraries(bench_spmv_gpu PRIVATE mxp_problems mxp_loader CUDA::cusparse CUDA::cudart mxp_warnings)
endif()

if(MXP_WITH_CUDA AND CMAKE_CUDA_COMPILER_LOADED)
  add_executable(bench_spmv_fetch fetch.cu)
  target_link_libraries(bench_spmv_fetch PRIVATE mxp_problems mxp_warnings)
endif()
