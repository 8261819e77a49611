// The Tensor Core product from Turing on. A block of eight warps computes 128 x 128 entries of C, 32 terms a step.
// While it multiplies one slice from shared memory, the next is on its way into registers; FP6, FP4 and INT8 are
// widened to FP16 between the two.
#include "cuda/check.hpp"
#include "cuda/products/kernels.hpp"
#include "cuda/products/mma.cuh"
#include "cuda/products/weights.cuh"

namespace mxp::cuda {
namespace {

constexpr int side = 128;
constexpr int threads = 256;
constexpr int slabs = 2;   // of 16 rows, in a warp
constexpr int strips = 2;  // of 32 columns, in a warp

/// The lines of A and then of B, 32 entries of each, in chunks of 16 bytes.
template <Element stored>
class Slice {
 public:
  static constexpr int chunks = Number<multiplied_as(stored)>::width / 4;  // in a line
  static constexpr int pitch = chunks + 1;  // odd, so that ldmatrix meets no bank conflict
  static constexpr int size = 2 * side * pitch;

  __device__ __forceinline__ void load(const PackedView& a, const PackedView& b, Corner corner, int step) {
#pragma unroll
    for (int i = 0; i < chunks; ++i) {
      const int index = i * threads + threadIdx.x, line = index / chunks % side;
      const bool is_a = i < chunks / 2;
      const PackedView& from = is_a ? a : b;
      const int clamped = min((is_a ? corner.row : corner.column) + line, from.lines - 1);
      held_[i] = load_chunk<stored>(from.codes + clamped * from.pitch + step * sizeof(Block<stored>), index % chunks);
    }
  }

  __device__ __forceinline__ void store(uint4* to) const {
#pragma unroll
    for (int i = 0; i < chunks; ++i) {
      const int index = i * threads + threadIdx.x;
      to[index / chunks * pitch + index % chunks] = widen_chunk<stored>(held_[i]);
    }
  }

 private:
  uint4 held_[chunks];
};

template <Element stored, InnerScale inner, bool as_turing>
__global__ void __launch_bounds__(threads, stored == Element::tf32 || inner == InnerScale::block ? 1 : 2)
    multiply(const __grid_constant__ PackedView a, const __grid_constant__ PackedView b,
             const __grid_constant__ Output output) {
  constexpr Element element = multiplied_as(stored);
  if constexpr (is_compiled(element, as_turing)) {
    constexpr int pitch = Slice<stored>::pitch, parts = Slice<stored>::chunks / 2;
    __shared__ uint4 staged[Slice<stored>::size];

    const Corner corner = corner_of(blockIdx.x, output.c, side, side);
    const int top = warp() / 2 * block_length, left = warp() % 2 * strips * block_length;
    const Placement at[slabs] = {{a, b, corner.row + top, corner.column + left},
                                 {a, b, corner.row + top + 16, corner.column + left}};
    Weights<inner, strips> weights[slabs] = {Weights<inner, strips>(at[0]), Weights<inner, strips>(at[1])};
    float sums[slabs][strips * strip_entries] = {};

    // Each lane names one 16-byte row of the four 8 x 8 matrices that an ldmatrix reads.
    const uint4* const a_rows = staged + (top + lane() % 16) * pitch + lane() / 16;
    const uint4* const b_rows = staged + (side + left + lane() % 8 + lane() / 16 * 8) * pitch + lane() / 8 % 2;

    Slice<stored> slice;
    slice.load(a, b, corner, 0);
#pragma unroll
    for (const Placement& slab : at) output.prefetch<strips>({slab.row, slab.column});
    const int steps = a.runs * a.blocks;
    for (int step = 0; step < steps; ++step) {
      slice.store(staged);
      __syncthreads();
      if (step + 1 < steps) slice.load(a, b, corner, step + 1);

      uint4 x[slabs][parts];
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
        weights[slab].fetch(at[slab], step);
#pragma unroll
        for (int part = 0; part < parts; ++part) x[slab][part] = load_matrices(a_rows + 16 * slab * pitch + 2 * part);
      }
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        float products[slabs][strip_entries] = {};
#pragma unroll
        for (int i = 0; i < 2 * parts; ++i) {
          const int half = i % 2, part = i / 2;
          const uint4 y = load_matrices(b_rows + (block_length * strip + 16 * half) * pitch + 2 * part);
#pragma unroll
          for (int slab = 0; slab < slabs; ++slab) {
            mma<element, as_turing>(x[slab][part], y.x, y.y, products[slab] + 8 * half);
            mma<element, as_turing>(x[slab][part], y.z, y.w, products[slab] + 8 * half + 4);
          }
        }
#pragma unroll
        for (int slab = 0; slab < slabs; ++slab)
          weights[slab].add(strip, products[slab], sums[slab] + strip * strip_entries);
      }
      __syncthreads();
    }
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab) write_sums(output, at[slab], weights[slab], sums[slab]);
  } else {
    __trap();  // the guards never choose an instruction that the build lacks
  }
}

using Kernel = void (*)(PackedView, PackedView, Output);

template <Element stored, bool as_turing = false>
Kernel with_scales(InnerScale inner) {
  return inner == InnerScale::tile ? multiply<stored, InnerScale::tile, as_turing>
                                   : multiply<stored, InnerScale::none, as_turing>;
}

Kernel kernel_for(const Packing& packing, int capability) {
  switch (packing.format) {
    case Format::fp16x2:
    case Format::fp16:
      return capability < 80 ? with_scales<Element::fp16, true>(packing.inner)
                             : with_scales<Element::fp16>(packing.inner);
    case Format::tf32: return with_scales<Element::tf32>(packing.inner);
    case Format::bf16: return with_scales<Element::bf16>(packing.inner);
    case Format::e4m3: return with_scales<Element::e4m3>(packing.inner);
    case Format::e5m2: return with_scales<Element::e5m2>(packing.inner);
    case Format::mxfp8: return multiply<Element::e4m3, InnerScale::block, false>;
    // Widening takes longer than the products, so Turing's shorter instruction serves every GPU.
    case Format::mxfp6_e2m3: return multiply<Element::e2m3, InnerScale::block, true>;
    case Format::mxfp6_e3m2: return multiply<Element::e3m2, InnerScale::block, true>;
    case Format::mxfp4: return multiply<Element::e2m1, InnerScale::block, true>;
    case Format::mxint8: return multiply<Element::int8, InnerScale::block, true>;
    default: throw Error(Error::Kind::invalid, "mma.sync does not multiply ", name_of(packing.format));
  }
}

}  // namespace

void multiply_with_mma(Stream stream, const Device& device, const PackedView& a, const PackedView& b,
                       const ProductOutput& c) {
  kernel_for(a.packing, device.capability)<<<tiles_of(c, side, side), threads, 0, native(stream)>>>(a, b,
                                                                                                    Output(c, a, b));
  check_launch("the mma.sync product");
}

}  // namespace mxp::cuda
