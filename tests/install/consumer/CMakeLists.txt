# A project that uses petsc-mxp: an installed one, or, given GIT_URL, one that it fetches and builds.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(petscmxp GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(petscmxp)
else()
  find_package(petscmxp 0.1 REQUIRED)
endif()

add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE petscmxp::petscmxp)
