file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
mxp_add_petsc_test(gather SOURCES ${sources} ../krylov/system.cpp RANKS 2 3 4)
target_link_libraries(test_gather PRIVATE mxp_problems mxp_petsc)
