#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <cstring>

#include "x86/incomplete/kernels.hpp"

#define MXP_AVX2_LOOPS __attribute__((target("avx2,fma,f16c"), flatten))

namespace mxp::x86 {
namespace {

using namespace triangular;

template <int size>
MXP_AVX2_LOOPS Index eliminate_with_avx2(const Elimination& elimination) {
  return eliminate_in_order<size>(elimination);
}

template <int size>
struct StoreColumn {
  template <class Stored>
  void operator()(Stored* to, const Stored* from) const {
    std::copy_n(from, size, to);
  }
  void operator()(Complex<Fp16>* to, const Complex<float>* from) const {
    for (int half = 0; half < 2; ++half) (*this)(parts_at(to) + half * size, parts_at(from) + half * size);
  }

  __attribute__((target("avx2,f16c"))) void operator()(Fp16* to, const float* from) const {
    __m256 column{};
    for (int r = 0; r < size; ++r) column[r] = from[r];
    const __m128i halves = _mm256_cvtps_ph(column, _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(to, &halves, size * sizeof(Fp16));
  }
};

template <int size, class Stored, bool is_transposed>
MXP_AVX2_LOOPS Growth round_with_avx2(Rounding job) {
  job.is_transposed = is_transposed;  // as a constant, which lets a column be one load
  Growth growth;
  for (Index number = 0; number < job.factors.slices; ++number) {
    for (int lane = 0; lane < job.factors.lanes; ++lane) {
      round_rows<size, size, Stored>(job, number, lane, 0, StoreColumn<size>{}, growth);
    }
  }
  return growth;
}

}  // namespace

Index eliminate_nodes(const Elimination& elimination) {
  return with_node_size<largest_factor_block>(
      elimination.node_size, [&](auto size) { return eliminate_with_avx2<std::max<int>(size, 1)>(elimination); });
}

Growth round_factors(const Rounding& rounding) {
  return with_node_size<largest_factor_block>(rounding.factors.node_size, [&](auto fixed) {
    constexpr int size = std::max<int>(decltype(fixed)::value, 1);
    return with_storage(rounding.factors.storage, [&](auto stored) {
      using Stored = decltype(stored);
      return (rounding.is_transposed ? round_with_avx2<size, Stored, true>
                                     : round_with_avx2<size, Stored, false>)(rounding);
    });
  });
}

}  // namespace mxp::x86
#endif
