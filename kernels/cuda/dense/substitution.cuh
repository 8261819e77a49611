// Substitution with one triangular block in shared memory. The lanes down a warp hold the rows cyclically, and those
// across it hold different columns, which one shuffle then serves together.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/dense/kernels.hpp"
#include "cuda/dense/launch.cuh"
#include "cuda/dense/warp.cuh"

namespace mxp::cuda {

inline constexpr int substitution_warps = 8;
inline constexpr int substitution_threads = substitution_warps * warp_size;

/// The row of `t` that substitution comes to in step i.
template <class T>
__device__ __forceinline__ int row_at_step(const Triangle<T>& t, int i) {
  return t.lower ? i : static_cast<int>(t.entries.rows) - 1 - i;
}

/// Always a lower triangle: an upper one is staged with its rows and columns reversed.
template <class T, int LanesDown>
class StagedTriangle {
 public:
  static constexpr int lanes_down = LanesDown;
  static constexpr int lanes_across = warp_size / lanes_down;
  static constexpr int capacity = block_order<T>;
  static constexpr int rows_per_lane = capacity / lanes_down;

  /// In the dynamic shared memory of a kernel that launch() has started.
  static __device__ __forceinline__ StagedTriangle& in_shared_memory() {
    extern __shared__ uint4 dynamic_memory[];
    return *reinterpret_cast<StagedTriangle*>(dynamic_memory);
  }

  template <auto Kernel, class... Arguments>
  static void launch(cudaStream_t stream, Size blocks, const Arguments&... arguments) {
    constexpr int bytes = sizeof(StagedTriangle);
    static_assert(bytes <= dispatch::dense_shared_memory);
    static const cudaError_t allowed = cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    check(allowed, "reserving shared memory for a triangular solve");
    launch_in_chain("a triangular solve", Kernel, {blocks}, substitution_threads, bytes, stream, arguments...);
  }

  /// Run by the whole block, which must then call finish_loading(). The order is a multiple of 32.
  __device__ __forceinline__ void start_loading(const Triangle<T>& t) {
    const MatrixView<const T>& m = t.entries;
    copy_entries<false>(t);
    const int i = threadIdx.x;
    if (i >= m.rows) return;
    inverse_diagonal_[i] = t.unit_diagonal ? 1 : 1 / m.data[row_at_step(t, i) * (m.row_stride + m.column_stride)];
  }

  /// The same for subtract_product(), with all entries of a block that lies beside the diagonal.
  __device__ __forceinline__ void start_loading_square(const Triangle<T>& t) { copy_entries<true>(t); }

  __device__ __forceinline__ void finish_loading() {
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// x[q][c] is row lanes_down q + lane / lanes_across of the lane's column c. Rows past the order end as garbage.
  template <int Columns>
  __device__ __forceinline__ void solve(int order, T (&x)[rows_per_lane][Columns]) const {
    const int down = lane() / lanes_across, across = lane() % lanes_across;
#pragma unroll
    for (int group = 0; group < rows_per_lane; ++group) {
      if (lanes_down * group % 32 == 0 && lanes_down * group >= order) break;
      const T inverse = inverse_diagonal_[lanes_down * group + down];
#pragma unroll(lanes_down / 4)
      for (int step = 0; step < lanes_down; ++step) {
        T solved[Columns];
#pragma unroll
        for (int c = 0; c < Columns; ++c) {
          solved[c] = shuffle(x[group][c] * inverse, step * lanes_across + across);
        }
#pragma unroll
        for (int p = group / size; p < rows_per_lane / size; ++p) {
          const Packet<T> entries = columns_[lanes_down * group + step][p * lanes_down + down];
#pragma unroll
          for (int k = 0; k < size * Columns; ++k) {
            const int q = p * size + k / Columns, c = k % Columns;
            if (q >= group) x[q][c] = fma(-entries.entries[k / Columns], solved[c], x[q][c]);
          }
        }
      }
#pragma unroll
      for (int c = 0; c < Columns; ++c) x[group][c] *= inverse;
    }
  }

  /// y -= S x, for the square S, and for one column as solve() takes it.
  __device__ __forceinline__ void subtract_product(const T (&x)[rows_per_lane][1], T (&y)[rows_per_lane][1]) const {
    const int down = lane() / lanes_across, across = lane() % lanes_across;
#pragma unroll
    for (int group = 0; group < rows_per_lane; ++group) {
#pragma unroll(lanes_down / 4)
      for (int step = 0; step < lanes_down; ++step) {
        const T factor = shuffle(x[group][0], step * lanes_across + across);
#pragma unroll
        for (int p = 0; p < rows_per_lane / size; ++p) {
          const Packet<T> entries = columns_[lanes_down * group + step][p * lanes_down + down];
#pragma unroll
          for (int k = 0; k < size; ++k) y[p * size + k][0] = fma(-entries.entries[k], factor, y[p * size + k][0]);
        }
      }
    }
  }

 private:
  static constexpr int size = Packet<T>::size;

  template <bool IsSquare>
  __device__ __forceinline__ void copy_entries(const Triangle<T>& t) {
    const MatrixView<const T>& m = t.entries;
    const int order = static_cast<int>(m.rows);
    const Size down = t.lower ? m.row_stride : -m.row_stride, across = t.lower ? m.column_stride : -m.column_stride;
    const T* const corner = m.data + row_at_step(t, 0) * (m.row_stride + m.column_stride);

    // The block takes 32 x 8 entries at a time, in an order that coalesces the loads and limits bank conflicts.
    const bool is_row_major = m.column_stride == 1;
    const int top = is_row_major ? warp() + lane() / 8 * 8 : lane(), left = is_row_major ? lane() % 8 : warp();
#pragma unroll
    for (int band = 0; band < capacity; band += 32) {
      if (band >= order) break;
      const int i = band + top;
      const T* from = corner + i * down + left * across;
#pragma unroll 4
      for (int j = left; j < (IsSquare ? capacity : band + 32); j += 8, from += 8 * across) {
        T& staged = columns_[j][i / (lanes_down * size) * lanes_down + i % lanes_down].entries[i / lanes_down % size];
        IsSquare || j < i ? __pipeline_memcpy_async(&staged, from, sizeof(T)) : void(staged = 0);
      }
    }
    __pipeline_commit();
  }

  /// A packet holds rows of one lane. Entries on and just above the diagonal are zero.
  Packet<T> columns_[capacity][capacity / size + 1];
  T inverse_diagonal_[capacity];
};

}  // namespace mxp::cuda
