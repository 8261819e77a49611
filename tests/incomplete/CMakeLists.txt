mxp_add_petsc_test(incomplete SOURCES incomplete_test.cpp ../krylov/system.cpp RANKS 3)
target_link_libraries(test_incomplete PRIVATE mxp_problems)
