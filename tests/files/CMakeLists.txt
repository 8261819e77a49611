find_package(ZLIB REQUIRED)
mxp_add_plain_test(files samples.cpp reading_test.cpp refusal_test.cpp)
target_link_libraries(test_files PRIVATE mxp_files ZLIB::ZLIB)
