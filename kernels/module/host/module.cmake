# The host module: Kokkos with OpenMP where the compiler has it, and the x86 specializations.
find_package(OpenMP COMPONENTS CXX)
mxp_find_kokkos(OPTIONS -DKokkos_ENABLE_OPENMP=${OpenMP_CXX_FOUND})

mxp_add_layer(mxp_specialized FOLDERS x86 USES mxp_api)
target_compile_options(mxp_specialized PRIVATE -fno-math-errno)  # or no loop over complex moduli is vectorized
if(OpenMP_CXX_FOUND)
  target_link_libraries(mxp_specialized PRIVATE OpenMP::OpenMP_CXX)
else()
  target_compile_options(mxp_specialized PRIVATE -fopenmp-simd -Wno-unknown-pragmas)
endif()
set(specializations mxp_specialized)
