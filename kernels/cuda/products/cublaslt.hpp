// The products that cuBLASLt expresses. Each returns false, with nothing queued, if the library has no kernel for it.
#pragma once

#include "api/product_operands.hpp"
#include "api/runtime.hpp"
#include "cuda/products/kernels.hpp"

namespace mxp::cuda {

/// What cuBLASLt's Hopper kernels ask for. Each stream needs its own.
inline constexpr Size cublaslt_workspace_bytes = Size{32} << 20;

struct LibraryQueue {
  Stream stream;
  void* workspace;
  int multiprocessors;  ///< to plan for; 0 for all
  bool is_hopper;
};

/// C = beta C + alpha A B^T in FP32 or FP64.
bool multiply_with_cublaslt(const LibraryQueue& queue, const PlainView& a, const PlainView& b, const ProductOutput& c);

/// The same for packed operands without inner scales, summing in FP32. Uniform scales come in `coefficients`.
bool multiply_with_cublaslt(const LibraryQueue& queue, const PackedView& a, const PackedView& b, const ProductOutput& c,
                            const Coefficients* coefficients);

}  // namespace mxp::cuda
