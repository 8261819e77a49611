# Builds kernels/ once for each module. These are separate builds because each has a Kokkos of its own.
include(ExternalProject)
include(PrivateKokkos)

if(DEFINED ENV{XDG_CACHE_HOME})
  set(cache_home $ENV{XDG_CACHE_HOME})
else()
  set(cache_home $ENV{HOME}/.cache)
endif()
set(PETSCMXP_CACHE_DIR ${cache_home}/petsc-mxp CACHE PATH "Where Kokkos is unpacked and built")
set(PETSCMXP_KOKKOS_SOURCE "$ENV{KOKKOS_SOURCE}" CACHE PATH
  "A Kokkos source tree, 4.7 or later; empty for an installed Kokkos that suits, or else the pinned one")
set(PETSCMXP_KOKKOS_CAPABILITY "" CACHE STRING
  "The compute capability of the portable CUDA kernels, such as 80; empty for this machine's GPU, or else 90")
set(PETSCMXP_CUDA_ARCHITECTURES "" CACHE STRING
  "What the CUDA specializations are compiled for, separated by commas; empty for all that they and nvcc support")
set(PETSCMXP_PREBUILT_MODULES "" CACHE PATH
  "The lib/petscmxp of another build of this same source, whose modules are then copied; they suit any PETSc with the same scalars")

# Where to look for an installed Kokkos. Each list must reach the modules' builds as one argument.
set(kokkos_root ${Kokkos_DIR} ${Kokkos_ROOT} $ENV{Kokkos_ROOT})
list(FILTER kokkos_root EXCLUDE REGEX "-NOTFOUND$")
list(JOIN kokkos_root "|" kokkos_root)
list(JOIN CMAKE_PREFIX_PATH "|" prefixes)

add_custom_target(mxp_modules)
foreach(module IN LISTS PETSCMXP_MODULES)
  if(PETSCMXP_PREBUILT_MODULES)
    configure_file(${PETSCMXP_PREBUILT_MODULES}/${module}.so ${PROJECT_BINARY_DIR}/lib/petscmxp/${module}.so COPYONLY)
    continue()
  endif()
  set(arguments -DMXP_MODULE=${module} -DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${PROJECT_BINARY_DIR}/lib/petscmxp)
  foreach(setting CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CUDA_COMPILER
      CMAKE_CUDA_COMPILER_LAUNCHER CMAKE_EXPORT_COMPILE_COMMANDS PETSCMXP_UNITY PETSCMXP_WERROR PETSCMXP_CACHE_DIR
      PETSCMXP_KOKKOS_SOURCE PETSCMXP_KOKKOS_CAPABILITY PETSCMXP_CUDA_ARCHITECTURES PETSc_IS_COMPLEX)
    list(APPEND arguments "-D${setting}=${${setting}}")
  endforeach()
  list(APPEND arguments "-DMXP_KOKKOS_ROOT=${kokkos_root}" "-DCMAKE_PREFIX_PATH=${prefixes}")
  if(PETSCMXP_KOKKOS_SOURCE)  # a module is configured only during the build, so check now
    mxp_check_kokkos_source(kokkos_version ${PETSCMXP_KOKKOS_SOURCE} ${module})
  endif()
  ExternalProject_Add(mxp_${module}_module
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/kernels
    BINARY_DIR ${PROJECT_BINARY_DIR}/${module}
    LIST_SEPARATOR |
    CMAKE_ARGS --no-warn-unused-cli ${arguments}
    INSTALL_COMMAND ""
    BUILD_ALWAYS ON
    USES_TERMINAL_CONFIGURE ON
    USES_TERMINAL_BUILD ON)
  add_dependencies(mxp_modules mxp_${module}_module)
endforeach()

# Tests and benchmarks call the CUDA libraries too, as oracles and peers.
if("cuda" IN_LIST PETSCMXP_MODULES)
  find_package(CUDAToolkit REQUIRED)
  set(MXP_WITH_CUDA ON)
endif()
