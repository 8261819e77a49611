#ifdef __x86_64__
#define MXP_X86_TARGET __attribute__((target("avx2,fma,f16c,popcnt")))
#define MXP_OPERATION MXP_X86_TARGET static MXP_INLINE

#include "x86/sparse/kernel_set.hpp"

namespace mxp::x86 {
namespace {

MXP_OPERATION __m128i load_8_bytes(const void* from) { return _mm_loadl_epi64(static_cast<const __m128i*>(from)); }
MXP_OPERATION __m128i load_16_bytes(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

template <class Work>
struct Avx2;

template <>
struct Avx2<float> {
  static constexpr int width = 8;
  using Entries = __m256;
  using Totals = double __attribute__((vector_size(64)));
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Order = __m256i;
  using Mask = __m256i;

  MXP_OPERATION Mask mask(std::uint32_t bits) {
    return _mm256_sllv_epi32(_mm256_set1_epi32(static_cast<int>(bits)),
                             _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
  }
  MXP_OPERATION Entries load(const float* x, Mask lanes) { return _mm256_maskload_ps(x, lanes); }
  MXP_OPERATION Entries load(const float* a) { return _mm256_loadu_ps(a); }
  MXP_OPERATION Entries load(const Fp16* a) { return _mm256_cvtph_ps(load_16_bytes(a)); }
  MXP_OPERATION Entries load(const Bf16* a) { return Entries(widen_bits(&a->bits) << 16); }
  MXP_OPERATION Ints widen_bits(const std::uint16_t* i) { return Ints(_mm256_cvtepu16_epi32(load_16_bytes(i))); }
  MXP_OPERATION Order order(const std::int32_t* sources) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(sources));
  }
  MXP_OPERATION Entries permute(Entries items, Order sources) { return _mm256_permutevar8x32_ps(items, sources); }
  MXP_OPERATION Entries multiply_add(Entries a, Entries x, Entries sum) { return _mm256_fmadd_ps(a, x, sum); }
};

template <>
struct Avx2<double> {
  static constexpr int width = 4;
  using Entries = __m256d;
  using Totals = double __attribute__((vector_size(32)));
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Order = __m256i;
  using Mask = __m256i;

  MXP_OPERATION Mask mask(std::uint32_t bits) {
    return _mm256_sllv_epi64(_mm256_set1_epi64x(bits), _mm256_setr_epi64x(63, 62, 61, 60));
  }
  MXP_OPERATION Entries load(const double* x, Mask lanes) { return _mm256_maskload_pd(x, lanes); }
  MXP_OPERATION Entries load(const double* a) { return _mm256_loadu_pd(a); }
  MXP_OPERATION Entries load(const float* a) { return _mm256_cvtps_pd(_mm_loadu_ps(a)); }
  MXP_OPERATION Entries load(const Fp16* a) { return _mm256_cvtps_pd(_mm_cvtph_ps(load_8_bytes(a))); }
  MXP_OPERATION Entries load(const Bf16* a) { return _mm256_cvtps_pd(__m128(widen_bits(&a->bits) << 16)); }
  MXP_OPERATION Ints widen_bits(const std::uint16_t* i) { return Ints(_mm_cvtepu16_epi32(load_8_bytes(i))); }
  /// AVX2 permutes only 32-bit items at will, so each source names the two halves of a double.
  MXP_OPERATION Order order(const std::int32_t* sources) {
    const __m256i low = _mm256_cvtepu32_epi64(load_16_bytes(sources)) << 1;
    return low | (low + 1) << 32;
  }
  MXP_OPERATION Entries permute(Entries items, Order sources) {
    return Entries(_mm256_permutevar8x32_ps(__m256(items), sources));
  }
  MXP_OPERATION Entries multiply_add(Entries a, Entries x, Entries sum) { return _mm256_fmadd_pd(a, x, sum); }
};

}  // namespace

SparseKernelSet avx2_sparse_kernels(sliced::Storage storage, Format work) {
  return sparse::kernel_set<Avx2>(storage, work);
}

}  // namespace mxp::x86
#endif
