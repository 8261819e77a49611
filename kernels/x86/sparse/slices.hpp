// The sparse product of whole slices, in the registers that a type Simd describes.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <numeric>

#include "sliced/lane_product.hpp"
#include "x86/sparse/registers.hpp"

namespace mxp::x86::sparse {

using namespace sliced;

template <class Simd, class Precision>
class Slices {
  using Work = typename Precision::Work;
  using Stored = typename Precision::Reader::Raw;
  using Entries = typename Simd::Entries;
  using Sums = SliceSums<Simd, Work>;
  using Register = RegisterOfRows<Simd, Work>;

  static constexpr int width = Simd::width;
  static constexpr int registers = lanes / width;
  static constexpr int prefetch_distance = 8192;
  static constexpr Work zero = 0;

 public:
  MXP_X86_TARGET static Scalar sum_piece(const Product& product, int piece) {
    const Sums sums = sum_slice(product, product.layout.slice_count + piece);
    return std::accumulate(sums.lane, sums.lane + lanes, Scalar{0});
  }

  MXP_X86_TARGET static Scalar multiply_slices(const Product& product, int first, int last) {
    const Layout& layout = product.layout;
    const Operands vectors = product.vectors;
    Scalar dot = 0;
    typename Register::Totals wide_dots{};
    for (int visit = first; visit < last; ++visit) {
      const int number = product.slice_at(visit), top = number * lanes;
      const Slice slice = layout.slices[number];
      if (slice.is_sorted() && visit + window / lanes <= last && starts_plain_window(product, number)) {
        multiply_window(product, vectors, number, wide_dots);
        visit += window / lanes - 1;
        continue;
      }
      const Sums sums = sum_slice(product, number);
      if (!slice.is_sorted() && top + lanes <= layout.rows) {
        for (int r = 0; r < registers; ++r) {
          Epilogue<Register>(vectors, top + r * width).finish(vectors, top + r * width, sums.packed[r], wide_dots);
        }
        continue;
      }
      for (int lane = 0; lane < lanes; ++lane) {
        const int row = layout.row_at(top + lane, slice.is_sorted());
        if (row >= 0) Epilogue<OneRow<Work>>(vectors, row).finish(vectors, row, sums.lane[lane], dot);
      }
    }
    for (int i = 0; i < width; ++i) dot += wide_dots[i];
    return dot;
  }

 private:
  /// Whether a window starts here whose lanes are all its rows.
  static bool starts_plain_window(const Product& product, int number) {
    const int top = number * lanes;
    return top % window == 0 && top + window <= product.layout.rows && !product.chosen &&
           product.layout.long_row_count == 0;
  }

  /// Puts a sorted window's sums back in the rows' order, so that they too are finished in whole registers.
  MXP_X86_TARGET static MXP_INLINE void multiply_window(const Product& product, const Operands& vectors, int first,
                                                        typename Register::Totals& dots) {
    const int top = first * lanes;
    Work in_order[window];
    for (int position = 0; position < window; position += lanes) {
      const Sums sums = sum_slice(product, first + position / lanes);
      for (int lane = 0; lane < lanes; ++lane) in_order[product.layout.order[top + position + lane]] = sums.lane[lane];
    }
    for (int row = 0; row < window; row += width) {
      Epilogue<Register>(vectors, top + row).finish(vectors, top + row, Simd::load(in_order + row), dots);
    }
  }

  MXP_X86_TARGET static MXP_INLINE Sums sum_slice(const Product& product, int number) {
    const Layout& layout = product.layout;
    const Slice slice = layout.slices[number];
    const Stored* values = static_cast<const Stored*>(product.values.entries) + Size{slice.first_step} * lanes;
    const Work* x = static_cast<const Work*>(product.vectors.x);
    Sums sums;
    if (slice.indexing() == Indexing::gaps) {
      sum_by_gather<std::uint16_t>(layout, number, values, x, sums);
    } else if (slice.indexing() == Indexing::columns) {
      sum_by_gather<std::int32_t>(layout, number, values, x, sums);
    } else if (slice.is_sorted()) {
      sum_by_offsets(layout, number, values, x, sums);
    } else {
      sums = sum_by_pattern(layout, number, values, x);
    }
    for (Entries& sum : sums.packed) sum *= scale_of<Precision>(product, number);
    return sums;
  }

  /// Prefetches, since one core does not otherwise keep enough loads in flight.
  MXP_X86_TARGET static MXP_INLINE void prefetch_beyond(const Stored* step) {
    for (std::size_t byte = 0; byte < lanes * sizeof(Stored); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(step) + prefetch_distance + byte, 0, 2);
    }
  }

  /// Consecutive rows with one pattern read consecutive entries of x, so each pattern is a pass of masked loads.
  MXP_X86_TARGET static MXP_INLINE Sums sum_by_pattern(const Layout& layout, int number, const Stored* values,
                                                       const Work* x) {
    const std::uint8_t* patterns = layout.patterns + number * lanes;
    const __m256i names = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(patterns));
    const int steps = layout.slices[number].steps();
    Sums sums;
    clear<registers>(sums.packed);
    for (std::uint32_t waiting = ~0U; waiting != 0;) {
      const int first = __builtin_ctz(waiting), pattern = patterns[first];
      const std::uint32_t alike = _mm256_movemask_epi8(_mm256_cmpeq_epi8(names, _mm256_set1_epi8(pattern)));
      const std::int32_t* offsets = layout.table + pattern * table_pitch;
      const int r = first / width;
      waiting &= ~alike;
      if (pattern == empty_pattern) continue;
      if (alike >> r * width >> width == 0) {  // as for the odd row at a boundary
        add_pass<1>(&sums.packed[r], alike >> r * width, values + r * width, x + number * lanes + r * width, offsets,
                    steps);
      } else {
        add_pass<registers>(sums.packed, alike, values, x + number * lanes, offsets, steps);
      }
    }
    return sums;
  }

  /// Adds the products of the chosen lanes to `count` registers.
  template <int count>
  MXP_X86_TARGET static MXP_INLINE void add_pass(Entries* totals, std::uint32_t chosen, const Stored* values,
                                                 const Work* x, const std::int32_t* offsets, int steps) {
    Entries sums[count];
    clear<count>(sums);
    typename Simd::Mask masks[count];
    MXP_UNROLL
    for (int r = 0; r < count; ++r) masks[r] = Simd::mask(chosen >> r * width);
    for (int step = 0; step < steps; ++step, values += lanes) {
      if (count > 1) prefetch_beyond(values);
      MXP_UNROLL
      for (int r = 0; r < count; ++r) {
        sums[r] = Simd::multiply_add(Simd::load(values + r * width),
                                     Simd::load(x + offsets[step] + r * width, masks[r]), sums[r]);
      }
    }
    MXP_UNROLL
    for (int r = 0; r < count; ++r) totals[r] += sums[r];
  }

  /// For sorted rows, which are not consecutive.
  MXP_X86_TARGET static MXP_INLINE void sum_by_offsets(const Layout& layout, int number, const Stored* values,
                                                       const Work* x, Sums& sums) {
    const int steps = layout.slices[number].steps();
    for (int r = 0; r < registers; ++r) {
      const int first = number * lanes + r * width;
      const Work* diagonals[width];
      const std::int32_t* offsets[width];
      MXP_UNROLL
      for (int i = 0; i < width; ++i) {
        const int pattern = layout.patterns[first + i];
        diagonals[i] = pattern == empty_pattern ? &zero : x + layout.row_at(first + i, true);
        offsets[i] = layout.table + pattern * table_pitch;
      }
      sum_group<width>(values, r * width, steps, sums, [&](int step, int i) { return diagonals[i][offsets[i][step]]; });
    }
  }

  template <class Index>
  MXP_X86_TARGET static MXP_INLINE void sum_by_gather(const Layout& layout, int number, const Stored* values,
                                                      const Work* x, Sums& sums) {
    const SliceIndices indices = layout.slice_indices[number];
    const auto* stored = reinterpret_cast<const Index*>(layout.indices + indices.first_unit);
    const int steps = layout.slices[number].steps();
    if (count_bits(indices.leaders) < lanes) {
      sum_in_blocks(indices, stored, steps, values, x, sums);
    } else {
      constexpr int group = std::max(width, 8);  // as many rows as there are scalar registers to spare
      for (int first = 0; first < lanes; first += group, stored += group) {
        const Work* at[group];
        MXP_UNROLL
        for (int i = 0; i < group; ++i) at[i] = x + indices.origin;
        sum_group<group>(values, first, steps, sums,
                         [&](Size step, int i) { return follow(x, at[i], stored[step * lanes + i]); });
      }
    }
    for (std::uint32_t empty = ~indices.occupied; empty != 0; empty &= empty - 1) sums.lane[__builtin_ctz(empty)] = 0;
  }

  /// The entry of x that a row's next index names. `at` is the row's last one.
  static MXP_INLINE Work follow(const Work* /*x*/, const Work*& at, std::uint16_t gap) { return *(at += gap); }
  static MXP_INLINE Work follow(const Work* x, const Work*& /*at*/, std::int32_t column) { return x[column]; }

  /// Where lanes share their columns, x is read once for each leader, some steps ahead, and spread over the lanes.
  template <class Index>
  MXP_X86_TARGET static MXP_INLINE void sum_in_blocks(const SliceIndices& indices, const Index* stored, int steps,
                                                      const Stored* values, const Work* x, Sums& sums) {
    constexpr int ahead = 32;
    const int breadth = count_bits(indices.leaders);
    const Work* at[lanes];
    std::fill_n(at, breadth, x + indices.origin);
    int firsts[registers];
    typename Simd::Order orders[registers];
    for (int r = 0, leader = -1; r < registers; ++r) {
      std::int32_t sources[width];
      firsts[r] = leader_of(indices.leaders, r * width);
      for (int i = 0; i < width; ++i) sources[i] = (leader += indices.leaders >> (r * width + i) & 1) - firsts[r];
      orders[r] = Simd::order(sources);
    }

    Entries totals[registers];
    clear<registers>(totals);
    for (int done = 0; done < steps; done += ahead, stored += ahead * breadth) {
      const int count = std::min(steps - done, ahead);
      Work gathered[ahead * lanes + width];
      for (int leader = 0; leader < breadth; ++leader) {
        const Work* last = at[leader];
        for (int k = leader; k < count * breadth; k += breadth) gathered[k] = follow(x, last, stored[k]);
        at[leader] = last;
      }
      for (int step = 0; step < count; ++step, values += lanes) {
        prefetch_beyond(values);
        MXP_UNROLL
        for (int r = 0; r < registers; ++r) {
          const Entries entries = Simd::permute(Simd::load(gathered + step * breadth + firsts[r]), orders[r]);
          totals[r] = Simd::multiply_add(Simd::load(values + r * width), entries, totals[r]);
        }
      }
    }
    for (int r = 0; r < registers; ++r) sums.packed[r] = totals[r];
  }

  /// The sums of the group of lanes that starts at `first`, where entry_of_x(step, lane of the group) gives an operand.
  /// Columns stay in scalar registers, since the gather instructions are slow on many CPUs, and so is moving columns
  /// out of a vector register.
  template <int count, class Fetch>
  MXP_X86_TARGET static MXP_INLINE void sum_group(const Stored* values, int first, Size steps, Sums& sums,
                                                  const Fetch& entry_of_x) {
    Entries totals[count / width];
    clear<count / width>(totals);
    values += first;
    for (Size step = 0; step < steps; ++step, values += lanes) {
      __builtin_prefetch(reinterpret_cast<const char*>(values) + prefetch_distance, 0, 2);
      MXP_UNROLL
      for (int r = 0; r < count / width; ++r) {
        Entries entries{};
        MXP_UNROLL
        for (int i = 0; i < width; ++i) {
          if constexpr (has_complex_scalars) {
            entries.set(i, entry_of_x(step, r * width + i));
          } else {
            entries[i] = entry_of_x(step, r * width + i);
          }
        }
        totals[r] = Simd::multiply_add(Simd::load(values + r * width), entries, totals[r]);
      }
    }
    for (int r = 0; r < count / width; ++r) sums.packed[first / width + r] = totals[r];
  }
};

}  // namespace mxp::x86::sparse
