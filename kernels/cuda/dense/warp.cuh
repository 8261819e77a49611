// Small device tools of the dense kernels.
#pragma once

#include <cstdint>

#include "cuda/warp.cuh"

namespace mxp::cuda {

/// What one vector load or store moves.
template <class T, int Count = 16 / sizeof(T)>
struct alignas(Count * sizeof(T) < 16 ? Count * sizeof(T) : 16) Packet {
  static constexpr int size = Count;
  T entries[Count];
};

__device__ __forceinline__ unsigned warp_maximum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, value);
#else
  for (int distance = 16; distance > 0; distance /= 2) value = max(value, shuffle_xor(value, distance));
  return value;
#endif
}

/// Sums each of `Count` values over the warp. Lane l ends with the sum of value l / (32 / Count).
template <class T, int Count>
__device__ __forceinline__ T sum_each(const T (&values)[Count], int distance = warp_size / 2) {
  if constexpr (Count == 1) {
    T sum = values[0];
    for (; distance > 0; distance /= 2) sum += shuffle_xor(sum, distance);
    return sum;
  } else {
    const bool is_upper = threadIdx.x & distance;
    T halves[Count / 2];
#pragma unroll
    for (int k = 0; k < Count / 2; ++k) {
      const T lower = values[k], upper = values[k + Count / 2];
      halves[k] = (is_upper ? upper : lower) + shuffle_xor(is_upper ? lower : upper, distance);
    }
    return sum_each(halves, distance / 2);
  }
}

/// Within a rounding or so for a usable pivot, and without the branches of a division.
__device__ __forceinline__ float reciprocal(float x) {
  float rough;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(x));
  return fma(fma(-x, rough, 1.0F), rough, rough);
}
__device__ __forceinline__ double reciprocal(double x) { return 1 / x; }

/// The scaling keeps the squares in range.
template <class Part>
__device__ __forceinline__ Complex<Part> reciprocal(const Complex<Part>& z) {
  const Part scale = reciprocal(sum_of_parts(z));
  const Complex<Part> scaled = z * scale;
  return conjugate(scaled) * (reciprocal(squared_abs(scaled)) * scale);
}

/// Whether partial pivoting is sure to allow the multiplier. It compares complex entries by the sums of their parts.
template <class T>
__device__ __forceinline__ bool needs_no_pivoting(const T& multiplier) {
  return parts_of<T> == 2 ? squared_abs(multiplier) <= 0.5F : sum_of_parts(multiplier) <= 1;
}

/// Loads and stores that other blocks see while the kernel runs. Each 8-byte word arrives whole.
__device__ __forceinline__ void post(void* to, std::uint64_t word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word));
}
__device__ __forceinline__ void post(void* to, std::uint64_t first, std::uint64_t second) {
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second));
}
__device__ __forceinline__ std::uint64_t peek(const void* from) {
  std::uint64_t word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from));
  return word;
}
__device__ __forceinline__ void peek(const void* from, std::uint64_t& first, std::uint64_t& second) {
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(from));
}

/// Repeats `attempt` until it succeeds in all lanes at once. A wait of many seconds ends the kernel with an error.
template <class Attempt>
__device__ __forceinline__ void wait_until(const Attempt& attempt) {
  for (int tries = 0; !__all_sync(whole_warp, attempt()); ++tries) {
    if (tries == 1 << 24) __trap();
  }
}

}  // namespace mxp::cuda
