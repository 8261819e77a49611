// A thread's place in a one-dimensional block, and exchanges within its warp.
#pragma once

#include <cstdint>
#include <type_traits>

#include "formats/bits.hpp"

namespace mxp::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

__device__ __forceinline__ int lane() { return threadIdx.x % warp_size; }
__device__ __forceinline__ int warp() { return threadIdx.x / warp_size; }

/// __shfl_sync() and __shfl_xor_sync() over the whole warp, for real and complex numbers.
template <class T>
__device__ __forceinline__ T shuffle(const T& value, int from) {
  if constexpr (parts_of<T> == 2) {
    return {shuffle(value.re, from), shuffle(value.im, from)};
  } else {
    return __shfl_sync(whole_warp, value, from);
  }
}

template <class T>
__device__ __forceinline__ T shuffle_xor(const T& value, int distance) {
  if constexpr (parts_of<T> == 2) {
    return {shuffle_xor(value.re, distance), shuffle_xor(value.im, distance)};
  } else {
    return __shfl_xor_sync(whole_warp, value, distance);
  }
}

template <class T>
__device__ __forceinline__ T sum_over_warp(T value) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) value += shuffle_xor(value, distance);
  return value;
}

/// One load of a number by load(word), where `word` is its address as that of a type that CUDA's loads take.
template <class T, class Load>
__device__ __forceinline__ T load_as_word(const T* address, const Load& load) {
  using Word = std::conditional_t<parts_of<T> == 1, T, std::conditional_t<sizeof(T) == 8, float2, double2>>;
  return reinterpret_bits<T>(load(reinterpret_cast<const Word*>(address)));
}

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
