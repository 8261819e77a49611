// The fp16x2 product of FP32 matrices in one launch, for shapes where packing would take as long as multiplying. At
// each step, each of eight warps scales one 32 x 32 tile of A or B and splits it into shared memory, while the Tensor
// Cores multiply the tiles of the step before.
#include "cuda/check.hpp"
#include "cuda/products/kernels.hpp"
#include "cuda/products/output.cuh"
#include "cuda/products/sm90a/instructions.cuh"

namespace mxp::cuda {
namespace {

using namespace hopper;

constexpr int side = 128;
constexpr int threads = 2 * warpgroup;
constexpr int stage_bytes = 2 * side * slice_bytes;  // a line holds 32 high terms, and then the low ones
constexpr int shared_bytes = 2 * stage_bytes + swizzle_period;
constexpr float limit = scaled_limit(Element::fp16);

/// A warp's band of A or B, a tile at a time. A lane holds four chunks: runs of eight entries of a line.
class Band {
 public:
  __device__ Band(const PlainView& from, int first_line)
      : from_(from), line_(first_line + line_of(0)), next_(from.at<float>(line_, 8 * chunk_of(0))) {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(from.data) % 16 == 0 && from.stride % 4 == 0;
    whole_steps_ = first_line + block_length <= from.lines && is_aligned ? from.depth / block_length : 0;
  }

  /// Steps come in order.
  __device__ __forceinline__ void load(int step) {
    const auto stride = static_cast<int>(from_.stride);
    const int left = from_.depth - step * block_length - 8 * chunk_of(0);
    if (!from_.is_line_major) {
      const int present = line_ < from_.lines ? left : 0;
#pragma unroll
      for (int i = 0; i < block_length; ++i, next_ += stride) x_[i] = i < present ? __ldg(next_) : 0;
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

  /// Returns the exponent of the tile's scale.
  __device__ __forceinline__ int split_into(std::uint32_t stage) const {
    const int exponent = __reduce_max_sync(whole_warp, scale_exponent(extent_of(x_).largest_finite, limit));
#pragma unroll
    for (int own = 0; own < 4; ++own) {
      std::uint32_t high[4], low[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float first = times_two_to(x_[8 * own + 2 * i], -exponent),
                    second = times_two_to(x_[8 * own + 2 * i + 1], -exponent);
        high[i] = round_pair(first, second);
        low[i] = round_pair(first - Fp16::from_bits(high[i]), second - Fp16::from_bits(high[i] >> 16));
      }
      const int line = warp() * block_length + line_of(own);
      store_chunk(stage, line, chunk_of(own), {high[0], high[1], high[2], high[3]});
      store_chunk(stage, line, chunk_of(own) + 4, {low[0], low[1], low[2], low[3]});
    }
    return exponent;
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
  const float* next_;
  int whole_steps_;
  float x_[block_length];
};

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

struct Operands {
  PlainView a_and_b[2];
};

__global__ void __launch_bounds__(threads, 1)
    multiply(const __grid_constant__ Operands operands, const __grid_constant__ Output output) {
  __shared__ int exponents[2][2][strips];  // by stage, operand and band
  const std::uint32_t stages = swizzled_shared_memory();
  const Corner corner = corner_of(blockIdx.x, output.c, side, side), own{corner.row + 16 * warp(), corner.column};
  const int group = warpgroup_index(), steps = (operands.a_and_b[0].depth + block_length - 1) / block_length;

  Band band(operands.a_and_b[group], (group == 0 ? corner.row : corner.column) + warp() % 4 * block_length);
  band.load(0);
  output.prefetch<strips>(own);
  const auto stage_tiles = [&](int step) {
    const int exponent = band.split_into(stages + step % 2 * stage_bytes);
    if (lane() == 0) exponents[step % 2][group][warp() % 4] = exponent;
    publish_writes();
    if (step + 1 < steps) band.load(step + 1);
  };
  stage_tiles(0);

  float sums[64] = {}, products[64] = {};
  int references[strips] = {2 * zero_exponent, 2 * zero_exponent, 2 * zero_exponent, 2 * zero_exponent};
  for (int step = 0; step < steps; ++step) {
    __syncthreads();
    const std::uint32_t stage = stages + step % 2 * stage_bytes;
    const std::uint64_t x = descriptor_of(stage + group * group_rows * slice_bytes),
                        y = descriptor_of(stage + side * slice_bytes);
    pin(products);
    begin_products();
#pragma unroll
    for (int i = 0; i < 6; ++i) {  // low times high, high times low, and then the large product
      const int x_part = i % 2 + (i / 2 == 0 ? 2 : 0), y_part = i % 2 + (i / 2 == 1 ? 2 : 0);
      wgmma<Element::fp16>(x + 2 * x_part, y + 2 * y_part, i > 0, products);
    }
    commit_products();
    if (step + 1 < steps) stage_tiles(step + 1);
    await_products<0>();
    pin(products);
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const int exponent = exponents[step % 2][0][warp() / 2] + exponents[step % 2][1][strip];
      add_strip(products + strip * strip_entries, exponent, sums + strip * strip_entries, references[strip]);
    }
  }
  output.write(own, sums, references);
}

}  // namespace

void split_and_multiply(Stream stream, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  allow_shared_memory<multiply, shared_bytes>();
  multiply<<<tiles_of(c, side, side), threads, shared_bytes, native(stream)>>>({{a, b}}, Output(c));
  check_launch("the splitting wgmma product");
}

}  // namespace mxp::cuda
