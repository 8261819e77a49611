// Plain loops, compiled for each vector unit and shared among threads.
#pragma once

#include <cfenv>

#include "api/device.hpp"

namespace mxp::x86 {

#ifdef __x86_64__
template <class Loops>
__attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma"), flatten)) auto with_avx512(const Loops& loops) {
  return loops();
}

template <class Loops>
__attribute__((target("avx2,fma"), flatten)) auto with_avx2(const Loops& loops) {
  return loops();
}
#endif

/// Runs `loops`, with all that it calls inlined and compiled for the unit, which is AVX2 at least.
template <class Loops>
auto vectorized([[maybe_unused]] VectorUnit unit, const Loops& loops) {
#ifdef __x86_64__
  return unit == VectorUnit::avx512 ? with_avx512(loops) : with_avx2(loops);
#else
  return loops();
#endif
}

/// The same for loops that are written for one width of vectors, which is 16 bytes for any other processor.
template <int Bytes, class Loops>
void with_vectors_of(const Loops& loops) {
#ifdef __x86_64__
  if constexpr (Bytes == 64) return with_avx512(loops);
  if constexpr (Bytes == 32) return with_avx2(loops);
#endif
  if constexpr (Bytes == 16) loops();
}

/// Calls body(i) for i from 0 to count - 1, on up to so many threads, which take the caller's floating-point modes.
template <class Body>
void share_among(int threads, Size count, const Body& body) {
  if (threads > 1 && count > 1) {
    femode_t callers;
    fegetmode(&callers);
#pragma omp parallel num_threads(threads)
    {
      femode_t own;
      fegetmode(&own);
      fesetmode(&callers);
#pragma omp for schedule(dynamic, count / (32 * threads) + 1) nowait
      for (Size i = 0; i < count; ++i) body(i);
      fesetmode(&own);
    }
  } else {
    for (Size i = 0; i < count; ++i) body(i);
  }
}

}  // namespace mxp::x86
