mxp_add_petsc_test(gather RANKS 2 3 4)
target_link_libraries(test_gather PRIVATE mxp_petsc)
