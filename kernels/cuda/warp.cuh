// A thread's place in a one-dimensional block, and exchanges within its warp.
#pragma once

#include <cstdint>

namespace mxp::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

__device__ __forceinline__ int lane() { return threadIdx.x % warp_size; }
__device__ __forceinline__ int warp() { return threadIdx.x / warp_size; }

/// The largest value among the lanes that agree with this one modulo `stride`, a power of two.
__device__ __forceinline__ int warp_max(int value, int stride = 1) {
#pragma unroll
  for (int distance = warp_size / 2; distance >= stride; distance /= 2) {
    value = max(value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

__device__ __forceinline__ void prefetch_to_l2(const void* pointer) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer));
}

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

}  // namespace mxp::cuda
