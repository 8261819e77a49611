// The Kokkos kernels for vectors, Krylov steps and block Jacobi. They run at the memory limit, so nothing specializes
// them. On one CPU thread, the same source is compiled for AVX2 as well.
#pragma once

#include <memory>

#include "api/block_diagonal.hpp"
#include "api/krylov.hpp"
#include "api/runtime.hpp"
#include "api/vectors.hpp"

namespace mxp::portable {

std::shared_ptr<VectorKernels> make_vector_kernels(Runtime& runtime, bool has_avx2);
std::shared_ptr<KrylovKernels> make_krylov_kernels(Runtime& runtime, bool has_avx2);
std::shared_ptr<BlockDiagonalKernels> make_block_diagonal_kernels(Runtime& runtime);

}  // namespace mxp::portable
