#include "x86/cpu.hpp"

namespace mxp::x86 {

VectorUnit detect_vector_unit() {
#ifdef __x86_64__
  // Every processor with AVX2 and FMA has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return VectorUnit::none;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return has_avx512 ? VectorUnit::avx512 : VectorUnit::avx2;
#else
  return VectorUnit::none;
#endif
}

}  // namespace mxp::x86
