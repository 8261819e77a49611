if(PETSc_IS_COMPLEX)
  return()
endif()

if(MXP_WITH_CUDA)
  add_executable(bench_products main.cpp peer.cpp)
  target_link_libraries(bench_products PRIVATE mxp_loader CUDA::cublasLt CUDA::cudart_static mxp_warnings)
endif()
