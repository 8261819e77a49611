# Reads and writes matrices and vectors, for petscmxp-solve, the benchmarks and the tests. It needs no PETSc.
find_package(ZLIB REQUIRED)
mxp_add_layer(mxp_files FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} USES mxp_problems HIDES ZLIB::ZLIB)
