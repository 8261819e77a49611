mxp_add_petsc_test(multigrid RANKS 2 3)
target_link_libraries(test_multigrid PRIVATE mxp_petsc)
