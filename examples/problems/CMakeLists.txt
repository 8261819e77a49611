# The named problems, for petscmxp-solve, the benchmarks and the tests. They need no PETSc.
find_package(Threads REQUIRED)
add_library(mxp_problems STATIC dense.cpp memory.cpp sparse.cpp threads.cpp)
target_include_directories(mxp_problems PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(mxp_problems PUBLIC mxp_api PRIVATE Threads::Threads mxp_warnings)

if(CMAKE_CUDA_COMPILER_LOADED)
  add_library(mxp_problems_cuda STATIC EXCLUDE_FROM_ALL dense_on_device.cu)
  target_link_libraries(mxp_problems_cuda PUBLIC mxp_problems PRIVATE mxp_warnings)
endif()
