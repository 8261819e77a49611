// The dot product that a sparse product finishes without a second launch.
#pragma once

#include "cuda/sparse/kernels.hpp"
#include "cuda/warp.cuh"

namespace mxp::cuda::sparse {

/// The sum over the block, in its first warp.
__device__ __forceinline__ Scalar block_sum(Scalar term) {
  __shared__ Scalar sums[warp_size];
  const unsigned lane = threadIdx.x % warp_size;
  term = sum_over_warp(term);
  if (lane == 0) sums[threadIdx.x / warp_size] = term;
  __syncthreads();
  return threadIdx.x < warp_size ? sum_over_warp(lane < blockDim.x / warp_size ? sums[lane] : 0) : 0;
}

/// The block that arrives last adds up the partial sums, always in the same order.
__device__ __forceinline__ void finish_dot(const DotScratch& scratch, Scalar term, Scalar* dot) {
  term = block_sum(term);
  bool is_last = false;
  if (threadIdx.x == 0) {
    scratch.partial_dots[blockIdx.x] = term;
    __threadfence();
    is_last = atomicInc(scratch.arrivals, gridDim.x - 1) == gridDim.x - 1;
    if (is_last) __threadfence();
  }
  if (!__syncthreads_or(is_last)) return;
  term = 0;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x)
    term += load_as_word(scratch.partial_dots + i, [](auto* word) { return __ldcg(word); });
  term = block_sum(term);
  if (threadIdx.x == 0) *dot = term;
}

}  // namespace mxp::cuda::sparse
