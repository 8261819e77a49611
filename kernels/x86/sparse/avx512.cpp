#ifdef __x86_64__
#define MXP_X86_TARGET __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c,popcnt")))
#define MXP_OPERATION MXP_X86_TARGET static MXP_INLINE

#include "x86/sparse/kernel_set.hpp"

namespace mxp::x86 {
namespace {

template <class Work>
struct Avx512;

// Some operations take a full mask, since GCC 12 warns of an uninitialised variable inside their plain forms.
template <>
struct Avx512<float> {
  static constexpr int width = 16;
  static constexpr __mmask16 all = 0xffff;
  using Entries = __m512;
  using Totals = double __attribute__((vector_size(128)));
  using Ints = std::int32_t __attribute__((vector_size(64)));
  using Order = __m512i;
  using Mask = __mmask16;

  MXP_OPERATION Mask mask(std::uint32_t bits) { return static_cast<Mask>(bits); }
  MXP_OPERATION Entries load(const float* x, Mask lanes) { return _mm512_maskz_loadu_ps(lanes, x); }
  MXP_OPERATION Entries load(const float* a) { return _mm512_loadu_ps(a); }
  MXP_OPERATION Entries load(const Fp16* a) { return _mm512_maskz_cvtph_ps(all, _mm256_loadu_epi16(a)); }
  MXP_OPERATION Entries load(const Bf16* a) { return Entries(widen_bits(&a->bits) << 16); }
  MXP_OPERATION Ints widen_bits(const std::uint16_t* i) {
    return Ints(_mm512_maskz_cvtepu16_epi32(all, _mm256_loadu_epi16(i)));
  }
  MXP_OPERATION Order order(const std::int32_t* sources) { return _mm512_loadu_si512(sources); }
  MXP_OPERATION Entries permute(Entries items, Order sources) {
    return _mm512_maskz_permutexvar_ps(all, sources, items);
  }
  MXP_OPERATION Entries multiply_add(Entries a, Entries x, Entries sum) { return _mm512_fmadd_ps(a, x, sum); }
};

template <>
struct Avx512<double> {
  static constexpr int width = 8;
  using Entries = __m512d;
  using Totals = double __attribute__((vector_size(64)));
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Order = __m512i;
  using Mask = __mmask8;

  MXP_OPERATION Entries widen(__m256 a) { return _mm512_maskz_cvtps_pd(0xff, a); }

  MXP_OPERATION Mask mask(std::uint32_t bits) { return static_cast<Mask>(bits); }
  MXP_OPERATION Entries load(const double* x, Mask lanes) { return _mm512_maskz_loadu_pd(lanes, x); }
  MXP_OPERATION Entries load(const double* a) { return _mm512_loadu_pd(a); }
  MXP_OPERATION Entries load(const float* a) { return widen(_mm256_loadu_ps(a)); }
  MXP_OPERATION Entries load(const Fp16* a) { return widen(_mm256_cvtph_ps(_mm_loadu_epi16(a))); }
  MXP_OPERATION Entries load(const Bf16* a) { return widen(__m256(widen_bits(&a->bits) << 16)); }
  MXP_OPERATION Ints widen_bits(const std::uint16_t* i) { return Ints(_mm256_cvtepu16_epi32(_mm_loadu_epi16(i))); }
  MXP_OPERATION Order order(const std::int32_t* sources) {
    return _mm512_maskz_cvtepu32_epi64(0xff, _mm256_loadu_epi32(sources));
  }
  MXP_OPERATION Entries permute(Entries items, Order sources) {
    return _mm512_maskz_permutexvar_pd(0xff, sources, items);
  }
  MXP_OPERATION Entries multiply_add(Entries a, Entries x, Entries sum) { return _mm512_fmadd_pd(a, x, sum); }
};

}  // namespace

SparseKernelSet avx512_sparse_kernels(sliced::Storage storage, Format work) {
  return sparse::kernel_set<Avx512>(storage, work);
}

}  // namespace mxp::x86
#endif
