mxp_add_kernel_test(dense_kernels blocks_test.cpp matrix_test.cpp)
mxp_add_petsc_test(dense SOURCES systems.cpp solve_test.cpp ladder_test.cpp bad_input_test.cpp)
target_link_libraries(test_dense PRIVATE mxp_problems)
mxp_add_petsc_test(dense_ranks SOURCES ranks_test.cpp RANKS 2)
