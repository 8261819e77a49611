mxp_add_petsc_test(multigrid SOURCES choices_test.cpp ../krylov/system.cpp ../krylov/multigrid_test.cpp ../krylov/multigrid_hard_cases_test.cpp RANKS 3)
target_link_libraries(test_multigrid PRIVATE mxp_problems mxp_petsc)
