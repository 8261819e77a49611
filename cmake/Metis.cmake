# The module metis.so, if METIS is found. Without it the sparse direct solvers take PETSc's nested dissection.
find_path(PETSCMXP_METIS_INCLUDE_DIR metis.h DOC "The folder of METIS 5's metis.h")
find_library(PETSCMXP_METIS_LIBRARY metis DOC "METIS 5, shared or position-independent")
if(NOT PETSCMXP_METIS_INCLUDE_DIR OR NOT PETSCMXP_METIS_LIBRARY)
  message(WARNING "METIS was not found, so sparse factorizations will take more time and memory. Install libmetis-dev, "
    "or conda-forge's metis, or name its prefix in CMAKE_PREFIX_PATH.")
  return()
endif()

add_library(mxp_metis MODULE ${MXP_ROOT}/plugin/loader/metis/module.c)
target_include_directories(mxp_metis SYSTEM PRIVATE ${PETSCMXP_METIS_INCLUDE_DIR})
target_link_libraries(mxp_metis PRIVATE ${PETSCMXP_METIS_LIBRARY} m mxp_warnings)
# It defines functions of the C library, and a process can hold only one runtime of a sanitizer.
target_compile_options(mxp_metis PRIVATE -fno-builtin -fno-sanitize=all)
target_link_options(mxp_metis PRIVATE -fno-sanitize=all)
set_target_properties(mxp_metis PROPERTIES PREFIX "" OUTPUT_NAME metis C_STANDARD 11 INSTALL_RPATH_USE_LINK_PATH ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/petscmxp)
add_dependencies(mxp_modules mxp_metis)
install(TARGETS mxp_metis LIBRARY DESTINATION lib/petscmxp)
