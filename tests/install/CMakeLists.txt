if(NOT PETSCMXP_BUILD_EXAMPLES)  # the installed petscmxp-solve is part of what is tested
  return()
endif()

pkg_get_variable(petsc_pc_folder ${PETSc_PC_MODULE_NAME} pcfiledir)
foreach(route installed beside archives)
  mxp_register_test(install.${route} ${CMAKE_COMMAND} -E env PKG_CONFIG_PATH=${petsc_pc_folder}
    ${CMAKE_CURRENT_SOURCE_DIR}/use-as-a-newcomer ${route} ${PROJECT_BINARY_DIR})
  set_tests_properties(install.${route} PROPERTIES RESOURCE_LOCK install_manifest)
endforeach()
