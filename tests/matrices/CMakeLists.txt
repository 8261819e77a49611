add_executable(test_matrices matrices_test.cpp)
target_link_libraries(test_matrices PRIVATE mxp_petsc_test_support mxp_files)
mxp_register_suite(matrices $<TARGET_FILE:test_matrices>)
set_tests_properties(matrices PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.[\r\n]+\\[  SKIPPED")
