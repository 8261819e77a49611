// The sparse product of whole slices, in the registers that a type Simd describes.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include <immintrin.h>

#include <numeric>

#include "x86/sparse/kernels.hpp"

namespace mxp::x86::sparse {

using namespace sliced;

template <class Simd, class Precision>
class Slices {
  using Work = typename Precision::Work;
  using Stored = typename Precision::Reader::Raw;
  using Reals = typename Simd::Reals;
  using Ints = typename Simd::Ints;

  static constexpr int width = Simd::width;
  static constexpr int registers = lanes / width;

  union Sums {
    Reals packed[registers];
    Work lane[lanes];
  };

 public:
  MXP_X86_TARGET static double sum_piece(const Product& product, int piece) {
    const Sums sums = sum_slice(product, product.layout.slice_count + piece);
    return std::accumulate(sums.lane, sums.lane + lanes, 0.0);
  }

  MXP_X86_TARGET static double multiply_slices(const Product& product, int first, int last) {
    const Layout& layout = product.layout;
    const SparseProduct vectors = product.vectors;
    double dots[lanes] = {};
    for (int visit = first; visit < last; ++visit) {
      const int number = product.slice_at(visit), top = number * lanes;
      const Slice slice = layout.slices[number];
      if (slice.is_sorted && slice.indexing == Indexing::table) {
        const PlainFetch<Work> fetch{static_cast<const Work*>(vectors.x)};
        for (int lane = 0; lane < lanes; ++lane) dots[lane] += multiply_lane<Precision>(product, number, lane, fetch);
        continue;
      }
      const Sums sums = sum_slice(product, number);
      if (!slice.is_sorted && top + lanes <= layout.rows) {
        finish_consecutive(vectors, top, sums, dots);
        continue;
      }
      for (int lane = 0; lane < lanes; ++lane) {
        const int row = layout.row_at(top + lane, slice.is_sorted);
        if (row >= 0) dots[lane] += Epilogue<Work>(vectors, row).finish(vectors, row, sums.lane[lane]);
      }
    }
    return std::accumulate(dots, dots + lanes, 0.0);
  }

 private:
  /// Each branch tells the compiler enough of the request to vectorise the epilogue.
  MXP_X86_TARGET static MXP_INLINE void finish_consecutive(const SparseProduct& vectors, int top, const Sums& sums,
                                                           double* dots) {
    const auto with = [&](const void* addend, double* dot) {
      SparseProduct known = vectors;
      known.addend = addend;
      known.dot = dot;
      return known;
    };
    if (vectors.addend && vectors.dot) return finish_lanes(vectors, top, sums, dots);
    if (vectors.addend) return finish_lanes(with(vectors.addend, nullptr), top, sums, dots);
    if (vectors.dot) return finish_lanes(with(nullptr, vectors.dot), top, sums, dots);
    finish_lanes(with(nullptr, nullptr), top, sums, dots);
  }

  MXP_X86_TARGET static MXP_INLINE void finish_lanes(const SparseProduct vectors, int top, const Sums& sums,
                                                     double* dots) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int lane = 0; lane < lanes; ++lane) {
      const double term = Epilogue<Work>(vectors, top + lane).finish(vectors, top + lane, sums.lane[lane]);
      if (vectors.dot) dots[lane] += term;
    }
  }

  MXP_X86_TARGET static MXP_INLINE Sums sum_slice(const Product& product, int number) {
    const Layout& layout = product.layout;
    const Slice slice = layout.slices[number];
    const Stored* values = static_cast<const Stored*>(product.values.entries) + Size{slice.first_step} * lanes;
    const Work* x = static_cast<const Work*>(product.vectors.x);
    Sums sums = slice.indexing == Indexing::table  ? sum_by_pattern(layout, number, values, x)
                : slice.indexing == Indexing::gaps ? sum_by_gather<std::uint16_t>(layout, number, values, x)
                                                   : sum_by_gather<std::int32_t>(layout, number, values, x);
    if constexpr (Precision::Reader::is_scaled) {
      for (Reals& sum : sums.packed) sum = scaled(sum, exponent_of<Precision>(product, number));
    }
    return sums;
  }

  MXP_X86_TARGET static MXP_INLINE Reals scaled(Reals sum, int exponent) {
    return sum * times_two_to(Work{1}, exponent / 2) * times_two_to(Work{1}, exponent - exponent / 2);
  }

  /// One core cannot keep enough loads in flight by itself.
  MXP_X86_TARGET static MXP_INLINE void prefetch_beyond(const Stored* step) {
    constexpr int distance = 4096;
    for (std::size_t byte = 0; byte < lanes * sizeof(Stored); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(step) + distance + byte, 0, 2);
    }
  }

  /// Consecutive rows with one pattern read consecutive entries of x, so each pattern is a pass of masked loads.
  MXP_X86_TARGET static MXP_INLINE Sums sum_by_pattern(const Layout& layout, int number, const Stored* values,
                                                       const Work* x) {
    const std::uint8_t* patterns = layout.patterns + number * lanes;
    const __m256i names = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(patterns));
    const int steps = layout.slices[number].steps;
    Reals sums[registers] = {};
    for (std::uint32_t waiting = ~0U; waiting != 0;) {
      const int pattern = patterns[__builtin_ctz(waiting)];
      const std::uint32_t alike = _mm256_movemask_epi8(_mm256_cmpeq_epi8(names, _mm256_set1_epi8(pattern)));
      waiting &= ~alike;
      typename Simd::Mask masks[registers];
      for (int r = 0; r < registers; ++r) masks[r] = Simd::mask(alike >> r * width);

      const std::int32_t* offsets = layout.table + pattern * table_pitch;
      for (int step = 0; step < steps && offsets[step] != no_offset; ++step) {
        const Work* run = x + (Size{number} * lanes + offsets[step]);
        prefetch_beyond(values + step * lanes);
        MXP_UNROLL
        for (int r = 0; r < registers; ++r) {
          sums[r] = Simd::multiply_add(Simd::load(values + step * lanes + r * width),
                                       Simd::load(run + r * width, masks[r]), sums[r]);
        }
      }
    }
    return pack(sums);
  }

  template <class Index>
  MXP_X86_TARGET static MXP_INLINE Sums sum_by_gather(const Layout& layout, int number, const Stored* values,
                                                      const Work* x) {
    const SliceIndices indices = layout.slice_indices[number];
    const auto* stored = reinterpret_cast<const Index*>(layout.indices + indices.first_unit);
    const int breadth = count_bits(indices.leaders), steps = layout.slices[number].steps;
    const bool is_shared = breadth < lanes;
    Reals sums[registers] = {};
    Ints columns[registers], sources[registers] = {};
    int first_leader[registers];
    for (int r = 0; r < registers; ++r) {
      columns[r] = Ints{} + indices.origin;
      first_leader[r] = leader_of(indices.leaders, r * width);
      for (int i = 0; is_shared && i < width; ++i) {
        sources[r][i] = leader_of(indices.leaders, r * width + i) - first_leader[r];
      }
    }
    for (int step = 0; step < steps; ++step) {
      prefetch_beyond(values + step * lanes);
      MXP_UNROLL
      for (int r = 0; r < registers; ++r) {
        Ints next = Simd::load_indices(stored + step * breadth + first_leader[r]);
        if (is_shared) next = Simd::permute(next, sources[r]);
        if constexpr (sizeof(Index) == 2) {
          columns[r] += next;
          next = columns[r] | (next == 0);
        }
        sums[r] = Simd::multiply_add(Simd::load(values + step * lanes + r * width), Simd::gather(x, next), sums[r]);
      }
    }
    return pack(sums);
  }

  MXP_X86_TARGET static MXP_INLINE Sums pack(const Reals* from) {
    Sums sums;
    for (int r = 0; r < registers; ++r) sums.packed[r] = from[r];
    return sums;
  }
};

/// Simd<Work> describes a register. Its gather gives zero for a negative column.
template <template <class> class Simd>
SparseKernelSet kernel_set(Storage storage, Format work) {
  return with_precision(storage, work, []<class Precision>(Precision) -> SparseKernelSet {
    if constexpr (std::is_same_v<typename Precision::Reader, MinifloatReader>) {
      return {};
    } else {
      using Kernels = Slices<Simd<typename Precision::Work>, Precision>;
      return {Kernels::sum_piece, Kernels::multiply_slices};
    }
  });
}

}  // namespace mxp::x86::sparse
