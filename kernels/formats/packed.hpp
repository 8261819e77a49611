// An operand of a matrix product, scaled and rounded.
#pragma once

#include <cstdint>

#include "formats/block.hpp"
#include "formats/format.hpp"
#include "formats/integers.hpp"

namespace mxp {

/// Scales that are constant along the summed dimension, and so apply after the sum.
enum class OuterScale { none, operand, line };

/// Scales that change with each block of the summed dimension.
enum class InnerScale {
  none,
  tile,   ///< an integer exponent for each block of 32 lines
  block,  ///< an E8M0 scale for each block of each line
};

struct Packing {
  Format format = Format::fp32;
  OuterScale outer = OuterScale::none;
  InnerScale inner = InnerScale::none;
  bool from_fp64 = false;  ///< the scales may lie outside FP32's range

  bool operator==(const Packing&) const = default;
};

/// A in A B is on the left, and its lines are its rows. The lines of B are its columns.
enum class Side { left, right };

/// Entry k of line i is its code times 2^outer_exponent(i) times its inner scale. A line's codes are contiguous and
/// padded with zeros to whole blocks; 32 lines make a band. A line of two-term numbers is stored as three runs,
/// (low, high, high) on the left and (high, low, high) on the right, so that one product of triple depth sums the two
/// cross terms and then the large one.
struct PackedView {
  Packing packing;
  Side side = Side::left;
  int lines = 0;
  int depth = 0;
  int blocks = 0;          ///< in a run
  int runs = 1;            ///< in a line
  int block_bytes = 0;     ///< of one block's codes
  std::int64_t pitch = 0;  ///< bytes from a line to the next: room for an even number of blocks, in multiples of 128

  std::uint8_t* codes = nullptr;
  int* outer_exponents = nullptr;  ///< one, or one for each line
  float* line_scales = nullptr;    ///< the lines' exponents again, as the factors that cuBLASLt reads
  int* tile_exponents = nullptr;   ///< [band][block]
  E8m0* block_scales = nullptr;    ///< [band][block][line of the band]

  MXP_INLINE int bands() const { return ceil_div(lines, block_length); }
  MXP_INLINE int low_run() const { return side == Side::left ? 0 : 1; }
  MXP_INLINE std::int64_t tile(int band, int block) const { return std::int64_t{band} * blocks + block; }

  MXP_INLINE std::uint8_t* codes_at(int line, int block, int run = 0) const {
    return codes + line * pitch + (run * blocks + block) * block_bytes;
  }
  MXP_INLINE E8m0& block_scale(int line, int block) const {
    return block_scales[tile(line / block_length, block) * block_length + line % block_length];
  }
  MXP_INLINE int outer_exponent(int line) const {
    return packing.outer == OuterScale::none ? 0 : outer_exponents[packing.outer == OuterScale::line ? line : 0];
  }
  MXP_INLINE int tile_exponent(int band, int block) const {
    return packing.inner == InnerScale::tile ? tile_exponents[tile(band, block)] : 0;
  }

  /// The `count` lines from the start of a band.
  PackedView from_band(int band, int count) const {
    PackedView part = *this;
    const std::int64_t first = std::int64_t{band} * block_length;
    part.lines = count;
    part.codes += first * pitch;
    if (packing.outer == OuterScale::line) part.outer_exponents += first, part.line_scales += first;
    if (packing.inner == InnerScale::tile) part.tile_exponents += tile(band, 0);
    if (packing.inner == InnerScale::block) part.block_scales += first * blocks;
    return part;
  }
};

}  // namespace mxp
