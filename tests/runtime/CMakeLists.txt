mxp_add_kernel_test(runtime runtime_test.cpp node_test.cpp)
