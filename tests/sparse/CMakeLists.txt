add_library(mxp_sparse_test_support STATIC samples.cpp oracle.cpp)
target_link_libraries(mxp_sparse_test_support PUBLIC mxp_test_support mxp_problems)

mxp_add_kernel_test(sparse product_test.cpp layout_test.cpp column_blocks_test.cpp diagonals_test.cpp reordered_test.cpp
  value_table_test.cpp galerkin_test.cpp)
target_link_libraries(test_sparse PRIVATE mxp_sparse_test_support)

mxp_add_petsc_test(aijmxp RANKS 2)
target_link_libraries(test_aijmxp PRIVATE mxp_sparse_test_support mxp_files)
