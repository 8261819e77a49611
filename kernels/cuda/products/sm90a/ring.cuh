// A queue of slices in shared memory, from producers to consumers.
#pragma once

#include "cuda/products/sm90a/instructions.cuh"

namespace mxp::cuda::hopper {

/// One thread's place in the queue. A stage holds a slice of `a_lines` lines of A, and then of 128 lines of B.
template <int a_lines>
class Ring {
 public:
  static constexpr int stage_bytes = (a_lines + tile_columns) * slice_bytes;
  static constexpr int stages = 200 * 1024 / stage_bytes;
  static constexpr int bytes = stages * (stage_bytes + 16) + swizzle_period;
  static_assert(stage_bytes % swizzle_period == 0 && a_lines % group_rows == 0);

  /// For the whole block. Each consumer warp releases a stage, and `producers` arrivals fill it.
  static __device__ Ring start(int producers) {
    if (threadIdx.x == 0) {
      for (Ring fresh; fresh.lap_ == 0; fresh.advance()) {
        fresh.filled().start(producers);
        fresh.emptied().start(a_lines / 16);
      }
      publish_writes();
    }
    __syncthreads();
    return {};
  }

  __device__ int stage() const { return stage_; }
  __device__ std::uint32_t a() const { return start_ + stage_ * stage_bytes; }
  __device__ std::uint32_t b() const { return a() + a_lines * slice_bytes; }
  __device__ Barrier filled() const { return {start_ + stages * stage_bytes + 16 * stage_}; }
  __device__ Barrier emptied() const { return {filled().address + 8}; }

  __device__ __forceinline__ void await_slice() const { filled().wait(lap_); }
  __device__ __forceinline__ void await_room() const { emptied().wait(lap_ ^ 1); }

  __device__ void advance() {
    if (++stage_ == stages) stage_ = 0, lap_ ^= 1;
  }

 private:
  std::uint32_t start_ = swizzled_shared_memory();
  int stage_ = 0;
  std::uint32_t lap_ = 0;
};

/// One arrival for the warp.
__device__ __forceinline__ void signal(Barrier barrier) {
  __syncwarp();
  if (lane() == 0) barrier.arrive();
}

}  // namespace mxp::cuda::hopper
