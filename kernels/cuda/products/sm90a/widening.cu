// The product of MXFP6, MXFP4 or MXINT8 operands on Hopper. BF16 holds each element times its scale exactly, so each
// thread widens one line of a slice into shared memory while the Tensor Cores multiply the slice before it.
#include "cuda/check.hpp"
#include "cuda/products/kernels.hpp"
#include "cuda/products/output.cuh"
#include "cuda/products/sm90a/instructions.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

using namespace hopper;

constexpr int side = 128;
constexpr int threads = 2 * warpgroup;
constexpr int slice_blocks = slice_bytes / sizeof(Block<Element::bf16>);
constexpr int stage_bytes = 2 * side * slice_bytes;
constexpr int shared_bytes = 2 * stage_bytes + swizzle_period;
constexpr std::uint32_t both_halves = 0x10001;

/// Pair i of a block's codes, one in each half of a word. A and B share the order, so any order serves.
template <Element stored>
__device__ __forceinline__ std::uint32_t pair_of(const Block<stored>& block, int i) {
  constexpr int width = Block<stored>::width, in_half = 16 / width;
  if constexpr (16 % width == 0) {
    return block.words[i / in_half] >> i % in_half * width;
  } else {
    const int word = 2 * i * width / 32;
    const std::uint32_t two = __funnelshift_r(block.words[word], block.words[min(word + 1, width - 1)], 2 * i * width);
    return __byte_perm(two, two << (16 - width), 0x7610);
  }
}

/// A pair of codes, with anything in the bits above each, as BF16 numbers times the scale.
template <Element stored>
__device__ __forceinline__ std::uint32_t widen(std::uint32_t codes, std::uint32_t scale) {
  constexpr Encoding encoding = encoding_of(stored);
  constexpr std::uint32_t signs = both_halves << (encoding.bits - 1), magnitudes = signs - both_halves;
  std::uint32_t x, factor;
  if constexpr (encoding.is_fixed_point()) {  // (128 + the low bits) - (128 + 128 sign)
    constexpr std::uint32_t base = 0x4300 * both_halves;
    asm("sub.bf16x2 %0, %1, %2;" : "=r"(x) : "r"(base | (codes & magnitudes)), "r"(base | (codes & signs)));
    factor = (127 - encoding.fraction_bits) << 7;
  } else {  // the same fields under BF16's bias, subnormals included
    x = (codes & signs) << (16 - encoding.bits) | (codes & magnitudes) << (7 - encoding.fraction_bits);
    factor = (254 - encoding.bias()) << 7;
  }
  asm("mul.bf16x2 %0, %0, %1;\nmul.bf16x2 %0, %0, %2;" : "+r"(x) : "r"(factor * both_halves), "r"(scale));
  return x;
}

/// One thread's line of A or of B, a slice at a time.
template <Element stored>
class Line {
 public:
  __device__ Line(const PackedView& from, int line)
      : codes_(reinterpret_cast<const uint4*>(from.codes_at(line, 0))),
        scales_(&from.block_scale(line, 0)),
        blocks_(from.blocks) {}

  /// The pitch leaves room for a whole last slice. A block past the end gets the scale zero.
  __device__ __forceinline__ void load(int slice) {
#pragma unroll
    for (int i = 0; i < pieces; ++i) held_.pieces[i] = __ldg(codes_ + slice * pieces + i);
#pragma unroll
    for (int i = 0; i < slice_blocks; ++i) {
      const int block = slice * slice_blocks + i;
      held_scales_[i] = block < blocks_ ? __ldg(&scales_[block * block_length].bits) : absent;
    }
  }

  __device__ __forceinline__ void store(std::uint32_t stage) const {
#pragma unroll
    for (int i = 0; i < slice_blocks; ++i) {
      const float scale = held_scales_[i] == absent ? 0.0F : E8m0{static_cast<std::uint8_t>(held_scales_[i])};
      const auto pair = [&](int j) {
        return widen<stored>(pair_of(held_.blocks[i], j), (bits_of(scale) >> 16) * both_halves);
      };
#pragma unroll
      for (int chunk = 0; chunk < 4; ++chunk) {
        store_chunk(stage, threadIdx.x, 4 * i + chunk,
                    {pair(4 * chunk), pair(4 * chunk + 1), pair(4 * chunk + 2), pair(4 * chunk + 3)});
      }
    }
  }

 private:
  static constexpr int pieces = slice_blocks * sizeof(Block<stored>) / sizeof(uint4);
  static constexpr unsigned absent = 0x100;

  const uint4* codes_;
  const E8m0* scales_;
  int blocks_;
  union {
    uint4 pieces[Line::pieces];
    Block<stored> blocks[slice_blocks];
  } held_;
  unsigned held_scales_[slice_blocks];
};

template <Element stored>
__global__ void __launch_bounds__(threads, 2)
    multiply(const __grid_constant__ PackedView a, const __grid_constant__ PackedView b,
             const __grid_constant__ Output output) {
  const std::uint32_t stages = swizzled_shared_memory();
  const Corner corner = corner_of(blockIdx.x, output.c, side, side), own{corner.row + 16 * warp(), corner.column};
  const int group = warpgroup_index(), slices = ceil_div(a.blocks, slice_blocks);
  const PackedView& from = group == 0 ? a : b;
  Line<stored> line(
      from, min((group == 0 ? corner.row : corner.column) + static_cast<int>(threadIdx.x % side), from.lines - 1));

  float sums[64] = {};
  line.load(0);
  output.prefetch<strips>(own);
  for (int slice = 0; slice < slices; ++slice) {
    const std::uint32_t stage = stages + slice % 2 * stage_bytes;
    line.store(stage);
    if (slice + 1 < slices) line.load(slice + 1);
    publish_writes();
    await_products<0>();  // past the barrier, the other stage is free
    __syncthreads();
    const std::uint64_t x = descriptor_of(stage + group * group_rows * slice_bytes),
                        y = descriptor_of(stage + side * slice_bytes);
    begin_products();
#pragma unroll
    for (int part = 0; part < parts; ++part) wgmma<Element::bf16>(x + 2 * part, y + 2 * part, true, sums);
    commit_products();
  }
  await_products<0>();
  pin(sums);
  int exponents[strips] = {};
  output.write(own, sums, exponents);
}

template <Element stored>
void launch(Stream stream, const PackedView& a, const PackedView& b, const ProductOutput& c) {
  allow_shared_memory<multiply<stored>, shared_bytes>();
  multiply<stored><<<tiles_of(c, side, side), threads, shared_bytes, native(stream)>>>(a, b, Output(c, a, b));
  check_launch("the widening wgmma product");
}

}  // namespace

void widen_and_multiply(Stream stream, const PackedView& a, const PackedView& b, const ProductOutput& c) {
  switch (a.packing.format) {
    case Format::mxfp6_e2m3: return launch<Element::e2m3>(stream, a, b, c);
    case Format::mxfp6_e3m2: return launch<Element::e3m2>(stream, a, b, c);
    case Format::mxfp4: return launch<Element::e2m1>(stream, a, b, c);
    case Format::mxint8: return launch<Element::int8>(stream, a, b, c);
    default: throw Error(Error::Kind::invalid, name_of(a.packing.format), " needs no widening");
  }
}

}  // namespace mxp::cuda
