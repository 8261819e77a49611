mxp_add_kernel_test(products product_test.cpp)
