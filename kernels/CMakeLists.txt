# One kernel module, such as host.so. The top-level build configures this folder once for each. All that differs between
# them is in module/<name>/, whose module.cmake finds a Kokkos and lists the libraries of specializations.
cmake_minimum_required(VERSION 3.22)
project(petscmxp_module LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../cmake)
include(Common)
include(ModuleKokkos)

if(NOT EXISTS ${PROJECT_SOURCE_DIR}/module/${MXP_MODULE}/module.cmake)
  message(FATAL_ERROR "PETSCMXP_MODULES names '${MXP_MODULE}', and there is no such module.")
endif()
mxp_add_layer(mxp_dispatch FOLDERS dispatch USES mxp_api)
mxp_add_layer(mxp_portable FOLDERS portable USES mxp_api HIDES Kokkos::kokkos ${CMAKE_DL_LIBS})
include(module/${MXP_MODULE}/module.cmake)

file(GLOB module_sources CONFIGURE_DEPENDS module/*.cpp module/products/*.cpp module/sparse/*.cpp
  module/${MXP_MODULE}/*.cpp)
add_library(mxp_module MODULE ${module_sources})
target_link_libraries(mxp_module PRIVATE mxp_dispatch mxp_portable ${specializations} mxp_warnings)
set_target_properties(mxp_module PROPERTIES PREFIX "" OUTPUT_NAME ${MXP_MODULE} LINKER_LANGUAGE CXX)
mxp_define_interface_digest(module/entry.cpp)
mxp_seal(mxp_module ${MXP_ROOT}/cmake/module.map)
