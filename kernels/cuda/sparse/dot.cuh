// The dot products that a sparse product finishes without a second launch.
#pragma once

#include <array>

#include "cuda/sparse/kernels.hpp"
#include "cuda/warp.cuh"

namespace mxp::cuda::sparse {

template <int count>
using Terms = std::array<Scalar, count>;

/// The sums over the block, in its first warp.
template <int count>
__device__ __forceinline__ Terms<count> block_sums(Terms<count> terms) {
  __shared__ Scalar sums[count][warp_size];
#pragma unroll
  for (int k = 0; k < count; ++k) {
    terms[k] = sum_over_warp(terms[k]);
    if (lane() == 0) sums[k][warp()] = terms[k];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < count && warp() == 0; ++k)
    terms[k] = sum_over_warp(lane() < blockDim.x / warp_size ? sums[k][lane()] : 0);
  return terms;
}

/// The block that arrives last adds up the partial sums, always in the same order. A null total is left out.
template <int count>
__device__ __forceinline__ void finish_sums(const DotScratch& scratch, Terms<count> terms,
                                            std::array<Scalar*, count> totals) {
  terms = block_sums<count>(terms);
  bool is_last = false;
  if (threadIdx.x == 0) {
    for (int k = 0; k < count; ++k) scratch.partial_dots[count * blockIdx.x + k] = terms[k];
    __threadfence();
    is_last = atomicInc(scratch.arrivals, gridDim.x - 1) == gridDim.x - 1;
    if (is_last) __threadfence();
  }
  if (!__syncthreads_or(is_last)) return;
  terms = {};
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) {
    for (int k = 0; k < count; ++k)
      terms[k] += load_as_word(scratch.partial_dots + count * i + k, [](auto* word) { return __ldcg(word); });
  }
  terms = block_sums<count>(terms);
  for (int k = 0; k < count; ++k) {
    if (threadIdx.x == 0 && totals[k]) *totals[k] = terms[k];
  }
}

}  // namespace mxp::cuda::sparse
