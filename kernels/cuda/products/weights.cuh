// The inner scales of packed operands, as weights on a warp's products.
#pragma once

#include "api/product_operands.hpp"
#include "cuda/products/output.cuh"

namespace mxp::cuda {

/// Where the sums lie in C. Bands past the edge of C read the scales of the last one, and are never written.
struct Placement {
  const PackedView& a;
  const PackedView& b;
  int row, column;

  __device__ int row_band() const { return min(row / block_length, a.bands() - 1); }
  __device__ int column_band(int strip) const { return min(column / block_length + strip, b.bands() - 1); }
  /// The block of a step along a line. Steps past the end add zeros.
  __device__ int block_of(int step) const {
    const int blocks = a.blocks;
    return min(step - (step < blocks ? 0 : step < 2 * blocks ? blocks : 2 * blocks), blocks - 1);
  }
};

/// Weighs the products of each step. Call fetch(step) once for each step in order, and then add() for each strip.
/// Scales are loaded well before their use, one to a lane, and reach the other lanes by shuffles.
template <InnerScale inner, int strips>
class Weights;

template <int strips>
class Weights<InnerScale::none, strips> {
 public:
  __device__ explicit Weights(const Placement&) {}
  __device__ void fetch(const Placement&, int) {}
  __device__ int exponent(int) const { return 0; }

  __device__ __forceinline__ void add(int, const float* products, float* sums) const {
#pragma unroll
    for (int e = 0; e < strip_entries; ++e) sums[e] += products[e];
  }
};

/// A lane holds the weight of strip lane % strips, at step lane / strips of a round.
template <int strips>
class Weights<InnerScale::tile, strips> {
 public:
  __device__ explicit Weights(const Placement& at)
      : row_exponents_(at.a.tile_exponents + at.a.tile(at.row_band(), 0)),
        column_exponents_(at.b.tile_exponents + at.b.tile(at.column_band(lane() % strips), 0)) {
#pragma unroll 4
    for (int block = lane() / strips; block < at.a.blocks; block += round) {
      reference_ = max(reference_, __ldg(row_exponents_ + block) + __ldg(column_exponents_ + block));
    }
    reference_ = warp_max(reference_, strips);
    load_round(at, 0);
  }

  __device__ __forceinline__ void fetch(const Placement& at, int step) {
    if (step % round == 0) {
      held_ = relative_weight(next_row_ + next_column_, reference_);
      load_round(at, step + round);
    }
#pragma unroll
    for (int strip = 0; strip < strips; ++strip)
      weights_[strip] = __shfl_sync(whole_warp, held_, step * strips + strip);
  }

  __device__ __forceinline__ void add(int strip, const float* products, float* sums) const {
#pragma unroll
    for (int e = 0; e < strip_entries; ++e) sums[e] = fmaf(weights_[strip], products[e], sums[e]);
  }

  __device__ int exponent(int strip) const { return __shfl_sync(whole_warp, reference_, strip); }

 private:
  static constexpr int round = warp_size / strips;

  __device__ __forceinline__ void load_round(const Placement& at, int first_step) {
    const int block = at.block_of(first_step + lane() / strips);
    next_row_ = __ldg(row_exponents_ + block);
    next_column_ = __ldg(column_exponents_ + block);
  }

  const int* row_exponents_;
  const int* column_exponents_;
  int reference_ = 2 * zero_exponent;
  int next_row_, next_column_;
  float held_ = 0;
  float weights_[strips];
};

/// A lane holds the scale of its own line in the band of rows, and in each band of columns.
template <int strips>
class Weights<InnerScale::block, strips> {
 public:
  __device__ explicit Weights(const Placement& at) { load(at, 0); }

  __device__ __forceinline__ void fetch(const Placement& at, int step) {
    const float row_scale = E8m0{static_cast<std::uint8_t>(next_row_)};
#pragma unroll
    for (int half = 0; half < 2; ++half)
      rows_[half] = __shfl_sync(whole_warp, row_scale, at.row + lane() / 4 + 8 * half);
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) held_[strip] = E8m0{static_cast<std::uint8_t>(next_columns_[strip])};
    load(at, min(step + 1, at.a.blocks - 1));
  }

  __device__ __forceinline__ void add(int strip, const float* products, float* sums) const {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const float column = __shfl_sync(whole_warp, held_[strip], 8 * (j / 2) + 2 * (lane() % 4) + j % 2);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int e = 4 * (j / 2) + 2 * half + j % 2;
        sums[e] = fmaf(rows_[half] * column, products[e], sums[e]);
      }
    }
  }

  __device__ int exponent(int) const { return 0; }

 private:
  __device__ __forceinline__ void load(const Placement& at, int block) {
    const auto scale = [&](const PackedView& view, int band) {
      return __ldg(&view.block_scales[view.tile(band, block) * block_length + lane()].bits);
    };
    next_row_ = scale(at.a, at.row_band());
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) next_columns_[strip] = scale(at.b, at.column_band(strip));
  }

  unsigned next_row_, next_columns_[strips];
  float rows_[2], held_[strips];
};

template <InnerScale inner, int strips>
__device__ __forceinline__ void write_sums(const Output& output, const Placement& at,
                                           const Weights<inner, strips>& weights,
                                           float (&sums)[strips * strip_entries]) {
  int exponents[strips];
#pragma unroll
  for (int strip = 0; strip < strips; ++strip) exponents[strip] = weights.exponent(strip);
  output.write({at.row, at.column}, sums, exponents);
}

}  // namespace mxp::cuda
