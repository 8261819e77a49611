// The fp16x2 product of FP32 matrices in one launch, for shapes where packing would take as long as multiplying. One
// block a multiprocessor walks over the tiles of C. At each step, each of eight producer warps scales a 32 x 32 tile of
// A or B and splits it into a slice, whose lines hold 32 high terms and then the low ones. Two warpgroups multiply the
// slices.
#include <algorithm>

#include "cuda/products/kernels.hpp"
#include "cuda/products/output.cuh"
#include "cuda/products/sm90a/ring.cuh"
#include "formats/integers.hpp"
#include "formats/packing.hpp"

namespace mxp::cuda {
namespace {

using namespace hopper;

constexpr int side = tile_columns;
constexpr int bands = 2 * strips;  // of A and B in a slice
constexpr int steps_prefetched = 4;
constexpr float limit = scaled_limit(Element::fp16);

using Slices = Ring<side>;
using Exponents = int[Slices::stages][bands];

/// A warp's band of A or B, a tile at a time. A lane holds four chunks: runs of eight entries of a line.
class Band {
 public:
  __device__ explicit Band(const PlainView& from) : from_(from) {}

  __device__ __forceinline__ void start(int first_line) {
    line_ = first_line + line_of(0);
    next_ = from_.at<float>(line_, 8 * chunk_of(0));
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(from_.data) % 16 == 0 && from_.stride % 4 == 0;
    whole_steps_ = first_line + block_length <= from_.lines && is_aligned ? from_.depth / block_length : 0;
    load(0);
    ahead_ = from_.at<float>(first_line, 0) + lane() * from_.stride;
#pragma unroll 1
    for (int step = 1; step < steps_prefetched; ++step) prefetch(step);
  }

  /// Steps come in order.
  __device__ __forceinline__ void load(int step) {
    const auto stride = static_cast<int>(from_.stride);
    const int left = from_.depth - step * block_length - 8 * chunk_of(0);
    if (!from_.is_line_major) {
      const int present = line_ < from_.lines ? left : 0;
      if (step < whole_steps_) {
#pragma unroll
        for (int i = 0; i < block_length; ++i, next_ += stride) x_[i] = __ldg(next_);
      } else {
#pragma unroll
        for (int i = 0; i < block_length; ++i, next_ += stride) x_[i] = i < present ? __ldg(next_) : 0;
      }
      return;
    }
    const float* chunk = next_;
    next_ += block_length;
    if (step < whole_steps_) {
#pragma unroll
      for (int i = 0; i < block_length; i += 4) {
        const float4 quad = __ldg(reinterpret_cast<const float4*>(chunk + i % 8));
        x_[i] = quad.x, x_[i + 1] = quad.y, x_[i + 2] = quad.z, x_[i + 3] = quad.w;
        if (i % 8 == 4) chunk += Size{8} * stride;
      }
    } else {
#pragma unroll
      for (int own = 0; own < 4; ++own, chunk += Size{8} * stride) {
        const int present = line_ + 8 * own < from_.lines ? left : 0;
#pragma unroll
        for (int i = 0; i < 8; ++i) x_[8 * own + i] = i < present ? __ldg(chunk + i) : 0;
      }
    }
  }

  __device__ __forceinline__ void prefetch(int step) const {
    if (step < whole_steps_) prefetch_to_l2(ahead_ + step * block_length * (from_.is_line_major ? 1 : from_.stride));
  }

  /// Hands over the loaded tile, and returns the exponent of its scale.
  __device__ __forceinline__ int scale_into(float (&scaled)[block_length]) const {
    const int exponent = __reduce_max_sync(whole_warp, scale_exponent(extent_of(x_).largest_finite, limit));
#pragma unroll
    for (int i = 0; i < block_length; ++i) scaled[i] = times_two_to(x_[i], -exponent);
    return exponent;
  }

  __device__ __forceinline__ void split(const float (&scaled)[block_length], std::uint32_t lines) const {
#pragma unroll
    for (int own = 0; own < 4; ++own) {
      std::uint32_t high[4], low[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float first = scaled[8 * own + 2 * i], second = scaled[8 * own + 2 * i + 1];
        high[i] = round_pair(first, second);
        low[i] = round_pair(first - Fp16::from_bits(high[i]), second - Fp16::from_bits(high[i] >> 16));
      }
      store_chunk(lines, line_of(own), chunk_of(own), {high[0], high[1], high[2], high[3]});
      store_chunk(lines, line_of(own), chunk_of(own) + 4, {low[0], low[1], low[2], low[3]});
    }
  }

 private:
  // Neighbouring lanes follow the contiguous direction. Lines 4 apart lie in opposite halves of the banks.
  __device__ __forceinline__ int line_of(int own) const {
    return from_.is_line_major ? 8 * own + lane() / 8 + (lane() & 4) : lane();
  }
  __device__ __forceinline__ int chunk_of(int own) const { return from_.is_line_major ? lane() % 4 : own; }

  static __device__ __forceinline__ std::uint32_t round_pair(float first, float second) {
    std::uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
  }

  const PlainView& from_;
  int line_;
  int whole_steps_;
  const float* next_;
  const float* ahead_;
  float x_[block_length];
};

/// The loads of each step are in flight while the step before is split.
__device__ __forceinline__ void produce(Slices& ring, Exponents& exponents, const PlainView& from, bool is_a,
                                        const ProductOutput& c) {
  const int tiles = tiles_of(c, side, side), steps = ceil_div(from.depth, block_length), place = warp() % bands;
  const auto first_line = [&](int tile) {
    const Corner corner = corner_of(tile, c, side, side);
    return (is_a ? corner.row : corner.column) + place % strips * block_length;
  };
  Band band(from);
  band.start(first_line(blockIdx.x));
  for (int tile = blockIdx.x, step = 0; tile < tiles; ring.advance()) {
    float scaled[block_length];
    const int exponent = band.scale_into(scaled);
    if (++step < steps) {
      band.load(step);
      band.prefetch(step + steps_prefetched - 1);
    } else if (step = 0, tile += gridDim.x; tile < tiles) {
      band.start(first_line(tile));
    }
    ring.await_room();
    band.split(scaled, ring.a() + place * block_length * slice_bytes);
    if (lane() == 0) exponents[ring.stage()][place] = exponent;
    signal(ring.filled());
  }
}

/// Adds a step's products to a strip's sums, which are kept relative to the largest scale so far.
__device__ __forceinline__ void add_strip(const float* products, int exponent, float* sums, int& reference) {
  if (exponent > reference) {
    const float shrink = relative_weight(reference, exponent);
#pragma unroll
    for (int e = 0; e < strip_entries; ++e) sums[e] *= shrink;
    reference = exponent;
  }
  const float weight = relative_weight(exponent, reference);
#pragma unroll
  for (int e = 0; e < strip_entries; ++e) sums[e] = fmaf(weight, products[e], sums[e]);
}

__device__ __forceinline__ void consume(Slices& ring, const Exponents& exponents, int group, int depth,
                                        const Output& output) {
  const int tiles = tiles_of(output.c, side, side);
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Corner corner = corner_of(tile, output.c, side, side), own{corner.row + 16 * warp(), corner.column};
    output.prefetch<strips>(own);
    float sums[64] = {}, products[64] = {};
    int references[strips] = {2 * zero_exponent, 2 * zero_exponent, 2 * zero_exponent, 2 * zero_exponent};
    for (int k = 0; k < depth; k += block_length, ring.advance()) {
      const std::uint64_t a = descriptor_of(ring.a() + group * group_rows * slice_bytes), b = descriptor_of(ring.b());
      ring.await_slice();
      publish_writes();  // the producers'; in their own threads the fence would wait for the loads in flight
      pin(products);
      begin_products();
#pragma unroll
      for (int i = 0; i < 6; ++i) {  // low times high, high times low, and then the large product
        const int a_part = i % 2 + (i / 2 == 0 ? 2 : 0), b_part = i % 2 + (i / 2 == 1 ? 2 : 0);
        wgmma<Element::fp16>(a + 2 * a_part, b + 2 * b_part, i > 0, products);
      }
      commit_products();
      int scales[strips];
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {  // read by the lane that releases the stage
        const int* found = exponents[ring.stage()];
        scales[strip] = __shfl_sync(whole_warp, lane() == 0 ? found[warp() / 2] + found[strips + strip] : 0, 0);
      }
      await_products<0>();
      pin(products);
      signal(ring.emptied());
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        add_strip(products + strip * strip_entries, scales[strip], sums + strip * strip_entries, references[strip]);
      }
    }
    output.write(own, sums, references);
  }
}

struct Operands {
  PlainView a_and_b[2];
};

__global__ void __launch_bounds__(4 * warpgroup, 1)
    multiply(const __grid_constant__ Operands operands, const __grid_constant__ Output output) {
  __shared__ alignas(16) Exponents exponents;
  Slices ring = Slices::start(bands);
  const int group = warpgroup_index();
  if (group >= 2) {
    lower_registers<96>();
    produce(ring, exponents, operands.a_and_b[group - 2], group == 2, output.c);
  } else {
    raise_registers<160>();
    consume(ring, exponents, group, operands.a_and_b[0].depth, output);
  }
}

}  // namespace

void split_and_multiply(Stream stream, const Device& device, const PlainView& a, const PlainView& b,
                        const ProductOutput& c) {
  allow_shared_memory<multiply, Slices::bytes>();
  const int blocks = std::min(tiles_of(c, side, side), device.multiprocessors);
  multiply<<<blocks, 4 * warpgroup, Slices::bytes, native(stream)>>>({{a, b}}, Output(c));
  check_launch("the splitting wgmma product");
}

}  // namespace mxp::cuda
