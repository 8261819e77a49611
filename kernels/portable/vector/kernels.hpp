// The Kokkos kernels for vectors, Krylov steps and block Jacobi. They run at the memory limit, so nothing specializes
// them.
#pragma once

#include <memory>

#include "api/block_diagonal.hpp"
#include "api/krylov.hpp"
#include "api/runtime.hpp"
#include "api/vectors.hpp"

namespace mxp::portable {

std::shared_ptr<VectorKernels> make_vector_kernels(Runtime& runtime);
std::shared_ptr<KrylovKernels> make_krylov_kernels(Runtime& runtime);
std::shared_ptr<BlockDiagonalKernels> make_block_diagonal_kernels(Runtime& runtime);

}  // namespace mxp::portable
