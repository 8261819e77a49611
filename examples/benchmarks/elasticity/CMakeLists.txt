if(PETSc_IS_COMPLEX)
  return()
endif()

find_file(PETSCMXP_PETSC_EX56 ex56.c NO_DEFAULT_PATH
  PATHS ${PETSc_PREFIX}/share/petsc/examples/src/ksp/ksp ${PETSC_DIR}/src/ksp/ksp ${PETSc_PREFIX}
  PATH_SUFFIXES tutorials
  DOC "PETSc's KSP tutorial on elasticity")
if(PETSCMXP_PETSC_EX56)
  add_library(mxp_petsc_ex56 OBJECT ${PETSCMXP_PETSC_EX56})
  target_compile_definitions(mxp_petsc_ex56 PRIVATE main=tutorial_main KSPSetOperators=set_resident_operators)
  target_link_libraries(mxp_petsc_ex56 PUBLIC PETSc::PETSc m)
  add_executable(bench_elasticity warm_start.cpp)
  target_link_libraries(bench_elasticity PRIVATE mxp_petsc_ex56 mxp_warnings)
endif()
