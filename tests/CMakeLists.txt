include(Testing)
add_custom_target(petsc_tests)
add_custom_target(smoke_tests)

add_library(mxp_test_support STATIC support/backends.cpp)
target_include_directories(mxp_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mxp_test_support PUBLIC mxp_loader GTest::gtest GTest::gmock mxp_warnings)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} support/*.cpp)
list(REMOVE_ITEM sources support/backends.cpp)
add_library(mxp_petsc_test_support STATIC ${sources})
target_link_libraries(mxp_petsc_test_support PUBLIC mxp_test_support mxp_problems petscmxp)

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
