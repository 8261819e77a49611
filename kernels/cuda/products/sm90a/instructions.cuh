// Hopper's tensor copies and warpgroup matrix instructions.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "cuda/barrier.cuh"
#include "cuda/check.hpp"
#include "cuda/warp.cuh"
#include "formats/encoding.hpp"
#include "formats/integers.hpp"

namespace mxp::cuda::hopper {

inline constexpr int warpgroup = 4 * warp_size;
inline constexpr int group_rows = 64;  ///< of a warpgroup's part of C
inline constexpr int strips = 4;       ///< of 32 columns, in that part
inline constexpr int tile_columns = 32 * strips;
inline constexpr int slice_bytes = 128;  ///< of each line in shared memory: the width of the swizzle
inline constexpr int part_bytes = 32;    ///< of each line, in one instruction
inline constexpr int parts = slice_bytes / part_bytes;
inline constexpr int swizzle_period = 1024;

/// Through a shuffle, so that the compiler knows it to be uniform and keeps descriptors in uniform registers.
__device__ __forceinline__ int warpgroup_index() { return __shfl_sync(whole_warp, threadIdx.x / warpgroup, 0); }

template <auto kernel, int bytes>
void allow_shared_memory() {
  static const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  check(status, "reserving shared memory");
}

/// The block's dynamic shared memory, from the first multiple of the swizzle's period.
__device__ __forceinline__ std::uint32_t swizzled_shared_memory() {
  extern __shared__ std::uint8_t dynamic_shared_memory[];
  return round_up(shared_address(dynamic_shared_memory), swizzle_period);
}

/// Stores one of the eight 16-byte chunks of a slice's line where the copy engine would.
__device__ __forceinline__ void store_chunk(std::uint32_t slice, int line, int chunk, uint4 x) {
  const std::uint32_t address = slice + line * slice_bytes + (chunk ^ (line & 7)) * 16;
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w));
}

/// Makes the writes to shared memory that precede it visible to the copy engine and the Tensor Cores.
__device__ inline void publish_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Copies the map's box at (byte, line) to shared memory, with zeros outside the tensor, and counts it on the barrier.
__device__ inline void copy_box(std::uint32_t to, const CUtensorMap& map, int byte, int line, Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          to),
      "l"(&map), "r"(byte), "r"(line), "r"(barrier.address)
      : "memory");
}

template <int registers>
__device__ __forceinline__ void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(registers));
}
template <int registers>
__device__ __forceinline__ void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(registers));
}

/// Describes a slice to the Tensor Cores. Adding 2 moves to its next part.
__device__ __forceinline__ std::uint64_t descriptor_of(std::uint32_t address) {
  constexpr std::uint64_t layout = std::uint64_t{1} << 62 | std::uint64_t{swizzle_period / 16} << 32 | 1 << 16;
  return layout | (address & 0x3ffff) >> 4;
}

__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until at most `pending` committed groups are unfinished.
template <int pending>
__device__ __forceinline__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/// Keeps the compiler from moving a use of the registers across a wait.
__device__ __forceinline__ void pin(float (&d)[64]) {
#pragma unroll
  for (float& x : d) asm volatile("" : "+f"(x)::"memory");
}

#define MXP_EIGHT(i)                                                                                          \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), \
      "+f"(d[i + 7])
#define MXP_WGMMA(depth, type, transposes)                                                                     \
  asm volatile(                                                                                                \
      "{\n.reg .pred adds;\nsetp.ne.b32 adds, %66, 0;\n"                                                       \
      "wgmma.mma_async.sync.aligned.m64n128" depth ".f32." type "." type                                       \
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20,"       \
      " %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39,"        \
      " %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58,"        \
      " %59, %60, %61, %62, %63}, %64, %65, adds, 1, 1" transposes ";\n}"                                      \
      : MXP_EIGHT(0), MXP_EIGHT(8), MXP_EIGHT(16), MXP_EIGHT(24), MXP_EIGHT(32), MXP_EIGHT(40), MXP_EIGHT(48), \
        MXP_EIGHT(56)                                                                                          \
      : "l"(a), "l"(b), "r"(static_cast<int>(adds)))

/// Starts d = a b^T, or d += a b^T, for 64 lines of A and 128 of B, over 32 bytes of each.
template <Element element>
__device__ __forceinline__ void wgmma(std::uint64_t a, std::uint64_t b, bool adds, float (&d)[64]) {
  if constexpr (element == Element::fp16) {
    MXP_WGMMA("k16", "f16", ", 0, 0");
  } else if constexpr (element == Element::bf16) {
    MXP_WGMMA("k16", "bf16", ", 0, 0");
  } else if constexpr (element == Element::tf32) {
    MXP_WGMMA("k8", "tf32", "");
  } else if constexpr (element == Element::e4m3) {
    MXP_WGMMA("k32", "e4m3", "");
  } else {
    static_assert(element == Element::e5m2);
    MXP_WGMMA("k32", "e5m2", "");
  }
}

#undef MXP_WGMMA
#undef MXP_EIGHT

}  // namespace mxp::cuda::hopper
