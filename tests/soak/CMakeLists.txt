mxp_add_petsc_test(soak SOURCES soak_test.cpp)
target_link_libraries(test_soak PRIVATE mxp_problems)
set_tests_properties(soak.gpu PROPERTIES RUN_SERIAL ON)  # it watches the whole GPU's free memory
