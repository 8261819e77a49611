// The product of a matrix that is stored by diagonals, a slice at a time, in the registers that a type Simd describes.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include <immintrin.h>

#include "diagonals/product.hpp"
#include "x86/sparse/registers.hpp"

namespace mxp::x86::sparse {

template <class Simd, class Precision>
class Diagonals {
  using Work = typename Precision::Work;
  using Stored = typename Precision::Reader::Raw;
  using Sums = SliceSums<Simd, Work>;
  using Register = RegisterOfRows<Simd, Work>;

  static constexpr int lanes = diagonals::lanes;
  static constexpr int width = Simd::width;
  static constexpr int registers = lanes / width;
  static constexpr int prefetch_distance = 1024;
  /// With the matrix and x, a longer y has left the cache before anything reads it.
  static constexpr std::size_t least_streamed_bytes = 8 << 20;

 public:
  MXP_X86_TARGET static Scalar multiply_slices(const diagonals::Product& product, int first, int last) {
    using sliced::Epilogue;
    const sliced::Operands vectors = product.vectors;
    const bool bypasses_cache = vectors.y && !vectors.may_read_y() &&
                                product.layout.rows * sizeof(Work) >= least_streamed_bytes &&
                                reinterpret_cast<std::uintptr_t>(vectors.y) % sizeof(__m128i) == 0;
    Scalar dot = 0;
    typename Register::Totals wide_dots{};
    for (int top = first * lanes; top < last * lanes; top += lanes) {
      const Sums sums = sum_slice(product, top);
      if (top + lanes <= product.layout.rows && bypasses_cache) {
        alignas(64) Work results[lanes];
        for (int r = 0; r < registers; ++r)
          Epilogue<Register>(vectors, top + r * width)
              .finish_at(results + r * width, vectors, sums.packed[r], wide_dots);
        stream(results, static_cast<Work*>(vectors.y) + top);
      } else if (top + lanes <= product.layout.rows) {
        for (int r = 0; r < registers; ++r)
          Epilogue<Register>(vectors, top + r * width).finish(vectors, top + r * width, sums.packed[r], wide_dots);
      } else {
        for (int row = top; row < product.layout.rows; ++row)
          Epilogue<sliced::OneRow<Work>>(vectors, row).finish(vectors, row, sums.lane[row - top], dot);
      }
    }
    if (bypasses_cache) _mm_sfence();
    for (int i = 0; i < width; ++i) dot += wide_dots[i];
    return dot;
  }

 private:
  /// Non-temporal stores do not read the line first.
  MXP_X86_TARGET static MXP_INLINE void stream(const Work* results, Work* y) {
    MXP_UNROLL
    for (std::size_t k = 0; k < lanes * sizeof(Work) / sizeof(__m128i); ++k)
      _mm_stream_si128(reinterpret_cast<__m128i*>(y) + k,
                       _mm_load_si128(reinterpret_cast<const __m128i*>(results) + k));
  }

  MXP_X86_TARGET static MXP_INLINE Sums sum_slice(const diagonals::Product& product, int top) {
    typename Simd::Entries totals[registers];
    clear<registers>(totals);
    for (int number = 0, k = 0; k < product.layout.count; ++number) {
      const __m256i masks = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(product.layout.masks_of(number) + top));
      for (int bit = 0; bit < diagonals::batch && k < product.layout.count; ++bit, ++k) {
        const std::uint32_t present = _mm256_movemask_epi8(_mm256_slli_epi16(masks, 7 - bit));
        add_diagonal(product.sources[k], static_cast<const Work*>(product.vectors.x), top, present, totals);
      }
    }
    Sums sums;
    MXP_UNROLL
    for (int r = 0; r < registers; ++r) sums.packed[r] = diagonals::scale_of<Precision>(product, top) * totals[r];
    return sums;
  }

  MXP_X86_TARGET static MXP_INLINE void add_diagonal(const diagonals::Source& source, const Work* x, int top,
                                                     std::uint32_t present, typename Simd::Entries* totals) {
    const Stored* const values = static_cast<const Stored*>(source.values) + (top & source.index_mask);
    for (std::size_t byte = 0; byte < lanes * sizeof(Stored); byte += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(values) + prefetch_distance + byte, 0, 2);
    MXP_UNROLL
    for (int r = 0; r < registers; ++r) {
      auto entries = Simd::load(values + r * width);
      if constexpr (has_complex_scalars) entries = Simd::conjugate_if(source.is_conjugated, entries);
      const auto of_x = Simd::load(x + (Size{top} + source.offset + r * width), Simd::mask(present >> r * width));
      totals[r] = Simd::multiply_add(entries, of_x, totals[r]);
    }
  }
};

}  // namespace mxp::x86::sparse
