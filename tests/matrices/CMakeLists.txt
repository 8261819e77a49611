add_executable(test_matrices matrices_test.cpp)
target_link_libraries(test_matrices PRIVATE mxp_petsc_test_support mxp_files)
mxp_register_suite(matrices $<TARGET_FILE:test_matrices>)
set_tests_properties(matrices PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.[\r\n]+\\[  SKIPPED")

if(PETSc_IS_COMPLEX AND MPIEXEC_EXECUTABLE)
  set(on_two_ranks ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:test_matrices> --gtest_brief=1 --gtest_color=no)
  mxp_register_test(matrices.np2 ${on_two_ranks} --gtest_filter=*ComplexMatrices*-*cuda_*)
  mxp_register_test(matrices.np2.gpu ${on_two_ranks} --gtest_filter=*ComplexMatrices*cuda_*)
  set_tests_properties(matrices.np2.gpu PROPERTIES LABELS gpu)
  set_tests_properties(matrices.np2 matrices.np2.gpu PROPERTIES
    PROCESSORS 2 SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.[\r\n]+\\[  SKIPPED")
endif()
