# Settings and helpers shared by the front library's build and the modules' builds.
include_guard()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH MXP_ROOT)

option(PETSCMXP_UNITY "Compile each folder's sources together, which shortens a clean build" OFF)
if(PETSCMXP_UNITY)
  include(Unity)
endif()

option(PETSCMXP_WERROR "Treat compiler warnings as errors" ON)
add_library(mxp_warnings INTERFACE)
target_compile_options(mxp_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Wno-unknown-pragmas>")
if(PETSCMXP_WERROR)
  target_compile_options(mxp_warnings INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()

# The header-only layers, formats/ and api/, which both sides of the module boundary use.
add_library(mxp_api INTERFACE)
target_include_directories(mxp_api INTERFACE ${MXP_ROOT}/kernels)
target_compile_definitions(mxp_api INTERFACE MXP_COMPLEX=$<BOOL:${PETSc_IS_COMPLEX}>)

# Gives a source MXP_INTERFACE_DIGEST, which changes with those headers and the scalars, so that a module of another
# build is refused.
function(mxp_define_interface_digest source)
  file(GLOB headers CONFIGURE_DEPENDS ${MXP_ROOT}/kernels/api/*.hpp ${MXP_ROOT}/kernels/formats/*.hpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(digest ${PETSc_IS_COMPLEX})
  foreach(header IN LISTS headers)
    file(READ ${header} content)
    string(SHA256 digest "${digest}${content}")
  endforeach()
  string(SUBSTRING ${digest} 0 7 digest)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS MXP_INTERFACE_DIGEST=0x${digest})
endfunction()

# mxp_add_layer(<target> FOLDERS <folder>... [USES <target>...] [HIDES <target>...])
# Makes one static library of every source in the folders. The headers of what it HIDES do not reach its users.
function(mxp_add_layer target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;USES;HIDES")
  set(sources)
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
    list(APPEND sources ${found})
  endforeach()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_HIDES} mxp_warnings)
endfunction()

# Exports only what the version script lists, and resolves every symbol at load time rather than mid-solve. The
# library is never unmapped, since exit handlers point into it.
function(mxp_seal target version_script)
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${version_script}" "LINKER:--no-undefined" "LINKER:-z,now" "LINKER:-z,nodelete")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${version_script})
endfunction()
