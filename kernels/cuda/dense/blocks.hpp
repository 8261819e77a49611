// Dense kernels for NVIDIA GPUs.
#pragma once

#include <memory>

#include "api/dense.hpp"

namespace mxp::cuda {

/// For a Hermitian A that is column-major or real, of which it reads one triangle.
void multiply_hermitian(Runtime& runtime, MatrixView<const Scalar> a, const DenseProduct& product);

/// For matrices up to the order, which the guard has accepted.
template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(Runtime& runtime, const Device& device, Size order,
                                                          const char* reason);

}  // namespace mxp::cuda
