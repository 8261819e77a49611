// An operand of a matrix product, scaled and rounded.
#pragma once

#include <cstdint>

#include "formats/block.hpp"
#include "formats/format.hpp"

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

  MXP_INLINE int bands() const { return (lines + block_length - 1) / block_length; }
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

template <Element value>
struct ElementTag {
  static constexpr Element element = value;
};

/// Calls visitor(ElementTag<element>{}). FP64 is never packed.
template <class Visitor>
MXP_INLINE void visit_element(Element element, Visitor visitor) {
  switch (element) {
    case Element::fp64: break;
    case Element::fp32: visitor(ElementTag<Element::fp32>{}); break;
    case Element::tf32: visitor(ElementTag<Element::tf32>{}); break;
    case Element::fp16: visitor(ElementTag<Element::fp16>{}); break;
    case Element::bf16: visitor(ElementTag<Element::bf16>{}); break;
    case Element::e4m3: visitor(ElementTag<Element::e4m3>{}); break;
    case Element::e5m2: visitor(ElementTag<Element::e5m2>{}); break;
    case Element::e2m3: visitor(ElementTag<Element::e2m3>{}); break;
    case Element::e3m2: visitor(ElementTag<Element::e3m2>{}); break;
    case Element::e2m1: visitor(ElementTag<Element::e2m1>{}); break;
    case Element::int8: visitor(ElementTag<Element::int8>{}); break;
  }
}

template <class Real>
struct BlockExtent {
  Real largest_finite;  ///< magnitude
  bool is_all_finite;
};

template <class Real>
MXP_INLINE BlockExtent<Real> extent_of(const Real (&x)[block_length]) {
  Real largest = 0, poison = 0;
  MXP_UNROLL
  for (int i = 0; i < block_length; ++i) {
    largest = larger(largest, std::fabs(x[i]));
    poison += x[i] * 0;  // NaN from the first number that is not finite
  }
  if (poison == 0) return {largest, true};
  largest = 0;
  MXP_UNROLL
  for (int i = 0; i < block_length; ++i) largest = larger(largest, finite_magnitude(x[i]));
  return {largest, false};
}

/// scaled = x 2^-exponent, ready to be rounded to the format. An MX block finds and stores its own scale on top.
template <class Real>
MXP_INLINE void scale_block(const PackedView& to, int line, int block, const Real (&x)[block_length], int exponent,
                            float limit, float (&scaled)[block_length]) {
  if (to.packing.inner == InnerScale::block) {
    const auto [largest, is_all_finite] = extent_of(x);
    const E8m0 scale = E8m0::from_exponent(largest == 0 ? zero_exponent : scale_exponent(largest, limit) - exponent);
    to.block_scale(line, block) = is_all_finite ? scale : E8m0::nan();
    exponent += scale.exponent();
  }
  const bool is_last_rounding = to.packing.format == Format::fp32;
  MXP_UNROLL
  for (int i = 0; i < block_length; ++i) {
    const Real exact = times_two_to(x[i], -exponent);
    scaled[i] = is_last_rounding ? static_cast<float>(exact) : round_to_odd(exact);
  }
}

template <Element element>
MXP_INLINE Block<element> round_block(const float (&x)[block_length]) {
  return Block<element>::of([&](int i) { return Number<element>(x[i]); });
}

MXP_INLINE Block<Element::fp16> low_terms_of(const float (&x)[block_length]) {
  return Block<Element::fp16>::of([&](int i) { return Fp16x2(x[i]).low; });
}

/// Calls take(k, x) with each entry of a block, before its outer and tile exponents.
template <class Take>
MXP_INLINE void decode_block(const PackedView& from, int line, int block, Take take) {
  if (from.runs > 1) {
    const auto high = *reinterpret_cast<const Block<Element::fp16>*>(from.codes_at(line, block, from.runs - 1));
    const auto low = *reinterpret_cast<const Block<Element::fp16>*>(from.codes_at(line, block, from.low_run()));
    MXP_UNROLL
    for (int k = 0; k < block_length; ++k) take(k, static_cast<float>(high[k]) + static_cast<float>(low[k]));
    return;
  }
  const float scale = from.packing.inner == InnerScale::block ? static_cast<float>(from.block_scale(line, block)) : 1;
  visit_element(describe(from.packing.format).element, [&](auto tag) {
    const auto codes = *reinterpret_cast<const Block<decltype(tag)::element>*>(from.codes_at(line, block));
    MXP_UNROLL
    for (int k = 0; k < block_length; ++k) take(k, scale * codes[k]);
  });
}

}  // namespace mxp
