mxp_add_plain_test(tool tool_test.cpp)
target_link_libraries(test_tool PRIVATE mxp_files)
add_dependencies(test_tool petscmxp-solve)
mxp_depends_on_petsc(test_tool tool)
