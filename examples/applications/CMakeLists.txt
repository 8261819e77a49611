# Ordinary PETSc programs. Only gaussian_process links the plugin; the others get it through their options.
set(examples poisson allen_cahn gaussian_process)
if(PETSc_IS_COMPLEX)
  list(APPEND examples scattering)
endif()
foreach(name IN LISTS examples)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE PETSc::PETSc m mxp_warnings)
  target_compile_options(example_${name} PRIVATE -Wno-unused-parameter)  # PETSc fixes the callbacks' signatures
endforeach()
target_link_libraries(example_gaussian_process PRIVATE petscmxp)

if(PETSCMXP_BUILD_TESTS)
  add_subdirectory(tests)
endif()
