// Plain loops, compiled for each vector unit.
#pragma once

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

}  // namespace mxp::x86
