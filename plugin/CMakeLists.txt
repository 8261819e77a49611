# The front library. Only petsc/ and the types above it see PETSc's headers.
add_library(mxp_plugin_headers INTERFACE)
target_include_directories(mxp_plugin_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mxp_plugin_headers INTERFACE mxp_api)

find_package(Threads REQUIRED)
mxp_add_layer(mxp_loader FOLDERS loader USES mxp_plugin_headers ${CMAKE_DL_LIBS})
mxp_add_layer(mxp_solvers FOLDERS solvers parallel USES mxp_plugin_headers Threads::Threads)
mxp_add_layer(mxp_petsc FOLDERS petsc USES mxp_solvers mxp_loader PETSc::PETSc)
add_dependencies(mxp_loader mxp_modules)
mxp_define_interface_digest(loader/loader.cpp)

file(GLOB adapter_sources CONFIGURE_DEPENDS *.cpp ksp/*.cpp pc/*.cpp mat/*.cpp)
add_library(petscmxp SHARED ${adapter_sources})
set_target_properties(petscmxp PROPERTIES UNITY_BUILD OFF)  # each type has its own view(), set_up() and so on
add_library(petscmxp::petscmxp ALIAS petscmxp)
target_include_directories(petscmxp PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(petscmxp PUBLIC PETSc::PETSc PRIVATE mxp_petsc mxp_warnings)
mxp_seal(petscmxp ${MXP_ROOT}/cmake/plugin.map)
