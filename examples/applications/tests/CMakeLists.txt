include(Testing)
pkg_get_variable(fortran_compiler ${PETSc_PC_MODULE_NAME} fcompiler)
pkg_get_variable(petsc_pc_folder ${PETSc_PC_MODULE_NAME} pcfiledir)
mxp_add_plain_test(examples)
target_compile_definitions(test_examples PRIVATE MXP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples/applications"
  MXP_FORTRAN="${fortran_compiler}" MXP_PETSC_PREFIX="${PETSc_PREFIX}" MXP_PETSC_PC="${petsc_pc_folder}")
list(TRANSFORM examples PREPEND example_ OUTPUT_VARIABLE programs)
add_dependencies(test_examples petscmxp ${programs})
