mxp_add_kernel_test(dense_kernels arrival_test.cpp block_refinement_test.cpp blocks_test.cpp inverted_blocks_test.cpp
  look_ahead_test.cpp matrix_test.cpp memory_test.cpp policy_test.cpp
  ${MXP_ROOT}/kernels/dispatch/dense.cpp ${MXP_ROOT}/kernels/dispatch/kernel_choice.cpp)
target_link_libraries(test_dense_kernels PRIVATE mxp_solvers mxp_problems)

mxp_add_petsc_test(dense RANKS 2 3 4)
target_link_libraries(test_dense PRIVATE mxp_problems)

add_library(slow_blas MODULE slow_blas.c)
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)  # whose runtime must be loaded first
  add_dependencies(test_dense slow_blas)
  mxp_register_test(dense.slow_blas ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:slow_blas> PETSCMXP_SLOW_BLAS=1
    $<TARGET_FILE:test_dense> --gtest_filter=*SlowBlasTest*)
endif()
