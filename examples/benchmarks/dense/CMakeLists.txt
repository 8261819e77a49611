find_package(LAPACK QUIET)
if(LAPACK_FOUND)
  add_executable(dense_columns columns.cpp)
  target_link_libraries(dense_columns PRIVATE petscmxp mxp_plugin_headers mxp_problems LAPACK::LAPACK mxp_warnings)
endif()

if(NOT MXP_WITH_CUDA OR NOT CMAKE_CUDA_COMPILER_LOADED)
  return()
endif()

add_executable(dense_profile profile.cpp timed_kernels.cpp)
target_link_libraries(dense_profile PRIVATE mxp_solvers mxp_loader mxp_problems_cuda CUDA::cudart_static mxp_warnings)

if(PETSc_HAS_CUDA)
  add_executable(dense_benchmark benchmark.cpp cusolver.cpp)
  target_link_libraries(dense_benchmark PRIVATE petscmxp mxp_plugin_headers mxp_problems_cuda CUDA::cusolver CUDA::cudart_static mxp_warnings)
endif()
