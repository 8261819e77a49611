// The Tensor Core product on Hopper. One block a multiprocessor walks over the tiles of C. A producer thread keeps a
// ring of operand slices filled through the copy engine. Each consumer warpgroup multiplies its 64 rows by 128 columns,
// and weighs each block's products into its sums while the other warpgroups have the Tensor Cores.
#include <cudaTypedefs.h>

#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/device.hpp"
#include "cuda/products/kernels.hpp"
#include "cuda/products/sm90a/ring.cuh"
#include "cuda/products/weights.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

using namespace hopper;

/// Without inner scales, 16- and 32-bit products add up in the Tensor Cores, and a slice is issued before the last
/// ends.
template <Element element, int tile_rows>
__device__ __forceinline__ void sum_directly(Ring<tile_rows>& ring, std::uint32_t own_rows, int slices,
                                             float (&sums)[64]) {
  Barrier previous{};
  for (int slice = 0; slice < slices; ++slice, ring.advance()) {
    const std::uint64_t a = descriptor_of(ring.a() + own_rows), b = descriptor_of(ring.b());
    ring.await_slice();
    begin_products();
#pragma unroll
    for (int part = 0; part < parts; ++part) wgmma<element>(a + 2 * part, b + 2 * part, true, sums);
    commit_products();
    await_products<1>();
    if (slice > 0) signal(previous);
    previous = ring.emptied();
  }
  await_products<0>();
  pin(sums);
  signal(previous);
}

/// A step is a block under inner scales. Without them it is a slice, 128 terms: FP8 sums keep only about 13 bits.
template <Element element, InnerScale inner, int tile_rows>
__device__ __forceinline__ void sum_in_steps(Ring<tile_rows>& ring, std::uint32_t own_rows, int slices,
                                             const Placement& at, Weights<inner, strips>& weights, float (&sums)[64]) {
  constexpr int step_parts = inner == InnerScale::none ? parts : sizeof(Block<element>) / part_bytes;
  constexpr int steps = parts / step_parts;
  float products[64] = {};
  for (int slice = 0; slice < slices; ++slice, ring.advance()) {
    const std::uint64_t a = descriptor_of(ring.a() + own_rows), b = descriptor_of(ring.b());
    ring.await_slice();
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      pin(products);
      begin_products();
#pragma unroll
      for (int i = 0; i < step_parts; ++i) {
        const int part = step * step_parts + i;
        wgmma<element>(a + 2 * part, b + 2 * part, i > 0, products);
      }
      commit_products();
      weights.fetch(at, slice * steps + step);
      await_products<0>();
      pin(products);
      if (step == steps - 1) signal(ring.emptied());
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        weights.add(strip, products + strip * strip_entries, sums + strip * strip_entries);
      }
    }
  }
}

template <Element element, InnerScale inner, int consumers>
__global__ void __launch_bounds__((consumers + 1) * warpgroup, 1)
    multiply(const __grid_constant__ CUtensorMap a_map, const __grid_constant__ CUtensorMap b_map,
             const __grid_constant__ PackedView a, const __grid_constant__ PackedView b,
             const __grid_constant__ Output output) {
  const ProductOutput& c = output.c;
  constexpr int tile_rows = consumers * group_rows;
  const int tiles = tiles_of(c, tile_rows, tile_columns);
  const int slices = ceil_div(a.runs * a.blocks * a.block_bytes, slice_bytes);

  auto ring = Ring<tile_rows>::start(1);
  const int group = warpgroup_index();
  if (group == consumers) {
    lower_registers<32>();
    if (threadIdx.x % warpgroup != 0) return;
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      const Corner corner = corner_of(tile, c, tile_rows, tile_columns);
      for (int slice = 0; slice < slices; ++slice, ring.advance()) {
        ring.await_room();
        ring.filled().arrive_and_expect(Ring<tile_rows>::stage_bytes);
        copy_box(ring.a(), a_map, slice * slice_bytes, corner.row, ring.filled());
        copy_box(ring.b(), b_map, slice * slice_bytes, corner.column, ring.filled());
      }
    }
  } else {
    raise_registers<consumers == 2 ? 232 : 160>();
    const std::uint32_t own_rows = group * group_rows * slice_bytes;
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      const Corner corner = corner_of(tile, c, tile_rows, tile_columns);
      const Placement at{a, b, corner.row + 16 * warp(), corner.column};
      output.prefetch<strips>({at.row, at.column});
      Weights<inner, strips> weights(at);
      float sums[64] = {};
      if constexpr (inner == InnerScale::none && Number<element>::width > 8) {
        sum_directly<element>(ring, own_rows, slices, sums);
      } else {
        sum_in_steps<element>(ring, own_rows, slices, at, weights, sums);
      }
      write_sums(output, at, weights, sums);
    }
  }
}

PFN_cuTensorMapEncodeTiled_v12000 find_map_encoder() {
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(driver_function("cuTensorMapEncodeTiled"));
}

/// The operand as lines of bytes, copied in boxes of one slice.
CUtensorMap map_of(const PackedView& view, int box_lines) {
  static const auto encode = find_map_encoder();
  const cuuint64_t extents[] = {cuuint64_t(view.runs) * view.blocks * view.block_bytes, cuuint64_t(view.lines)};
  const cuuint64_t pitch = view.pitch;
  const cuuint32_t box[] = {slice_bytes, cuuint32_t(box_lines)}, steps[] = {1, 1};
  CUtensorMap map;
  if (!encode || encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, view.codes, extents, &pitch, box, steps,
                        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw Error(Error::Kind::library, "CUDA failed in describing an operand to the copy engine");
  }
  return map;
}

struct Launch {
  cudaStream_t stream;
  int multiprocessors;
  const PackedView& a;
  const PackedView& b;
  const ProductOutput& c;

  template <Element element, InnerScale inner, int consumers>
  void run() const {
    constexpr int tile_rows = consumers * group_rows, bytes = Ring<tile_rows>::bytes;
    constexpr auto kernel = multiply<element, inner, consumers>;
    allow_shared_memory<kernel, bytes>();
    const int blocks = std::min(tiles_of(c, tile_rows, tile_columns), multiprocessors);
    kernel<<<blocks, (consumers + 1) * warpgroup, bytes, stream>>>(map_of(a, tile_rows), map_of(b, tile_columns), a, b,
                                                                   Output(c, a, b));
    check_launch("the wgmma product");
  }

  template <Element element, int consumers>
  void with_scales() const {
    a.packing.inner == InnerScale::tile ? run<element, InnerScale::tile, consumers>()
                                        : run<element, InnerScale::none, consumers>();
  }

  template <int consumers>
  void with_format() const {
    switch (a.packing.format) {
      case Format::fp16x2:
      case Format::fp16: return with_scales<Element::fp16, consumers>();
      case Format::tf32: return with_scales<Element::tf32, consumers>();
      case Format::bf16: return with_scales<Element::bf16, consumers>();
      case Format::e4m3: return with_scales<Element::e4m3, consumers>();
      case Format::e5m2: return with_scales<Element::e5m2, consumers>();
      case Format::mxfp8: return run<Element::e4m3, InnerScale::block, 2>();
      default: throw Error(Error::Kind::invalid, "wgmma does not multiply ", name_of(a.packing.format));
    }
  }
};

}  // namespace

void multiply_with_wgmma(Stream stream, const Device& device, int tile_rows, const PackedView& a, const PackedView& b,
                         const ProductOutput& c) {
  const Launch launch{native(stream), device.multiprocessors, a, b, c};
  tile_rows == 3 * group_rows ? launch.with_format<3>() : launch.with_format<2>();
}

}  // namespace mxp::cuda
