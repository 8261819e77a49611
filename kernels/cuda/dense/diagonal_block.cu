// Elimination without pivoting in one diagonal block, which one thread block holds in its registers.
#include "cuda/dense/kernels.hpp"
#include "cuda/dense/launch.cuh"
#include "cuda/dense/warp.cuh"
#include "formats/pivot.hpp"

namespace mxp::cuda {
namespace {

/// The threads form a square, over which the entries are distributed cyclically, so that all stay busy to the end.
constexpr int side = 16;

/// Thread (x, y) holds entries (16 r + y, 16 c + x). Of a Hermitian block it needs only those with r <= c.
template <class T, int Order, bool Hermitian>
class Share {
 public:
  static constexpr int count = Order / side;

  /// Calls visit(entry, r, c), where r and c are constants.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int r = 0; r < count; ++r) {
#pragma unroll
      for (int c = Hermitian ? r : 0; c < count; ++c) visit(entries_[r][c], r, c);
    }
  }

  /// Leaves U on and above the diagonal and L diag(U) below it, and U's diagonal in `pivots`.
  __device__ __forceinline__ void eliminate(T* pivots) {
    using Line = Packet<T, count>;
    __shared__ Line rows[2][side], columns[2][side];
    const int x = threadIdx.x, y = threadIdx.y;
#pragma unroll
    for (int group = 0; group < count; ++group) {
#pragma unroll 1
      for (int step = 0; step < side; ++step) {
        Line row, column;
#pragma unroll
        for (int k = 0; k < count; ++k) {
          row.entries[k] = entries_[group][max(k, group)];
          if (!Hermitian) column.entries[k] = entries_[max(k, group)][group];
        }
        if (y == step) rows[step % 2][x] = row;
        if (!Hermitian && x == step) columns[step % 2][y] = column;
        __syncthreads();
        const T found = rows[step % 2][step].entries[group], pivot = Hermitian ? real_part(found) : found;
        row = rows[step % 2][x];
        column = (Hermitian ? rows : columns)[step % 2][y];
        if (x <= step) row.entries[group] = 0;
        if (y <= step) column.entries[group] = 0;
        if (x == 0 && y == 0) pivots[group * side + step] = pivot;
        const T inverse = reciprocal(pivot);
        for_each([&](T& entry, int r, int c) {
          if (r >= group && c >= group)
            entry = fma(-conjugate_if(Hermitian, column.entries[r]) * inverse, row.entries[c], entry);
        });
      }
    }
    __syncthreads();
  }

 private:
  T entries_[count][count];
};

template <class T, int Order>
__global__ void __launch_bounds__(side* side) factor_by_lu(MatrixView<T> block, Speculation<T> speculation) {
  follow_chain();
  __shared__ T pivots[Order], inverses[Order];
  const int x = threadIdx.x, y = threadIdx.y, thread = y * side + x;
  T* const own = block.data + y * block.row_stride + x;
  Share<T, Order, false> share;
  share.for_each([&](T& entry, int r, int c) { entry = own[r * side * block.row_stride + c * side]; });
  share.for_each([&](T entry, int r, int c) { speculation.original[(r * side + y) * Order + c * side + x] = entry; });
  share.eliminate(pivots);

  bool holds = thread >= Order || is_usable_pivot(sum_of_parts(pivots[thread]));
  if (thread < Order) inverses[thread] = 1 / pivots[thread];
  __syncthreads();
  share.for_each([&](T entry, int r, int c) {
    if (r > c || (r == c && y > x)) {
      entry *= inverses[c * side + x];
      holds &= needs_no_pivoting(entry);
    }
    own[r * side * block.row_stride + c * side] = entry;
  });
  if (!holds) *speculation.refuted = speculation.tag;
}

template <class T, int Order>
__global__ void __launch_bounds__(side* side) factor_by_cholesky(MatrixView<T> block, PanelReport* report) {
  follow_chain();
  __shared__ T pivots[Order];
  const int x = threadIdx.x, y = threadIdx.y, thread = y * side + x;
  T* const own = block.data + y * block.row_stride + x;
  Share<T, Order, true> share;
  share.for_each(
      [&](T& entry, int r, int c) { entry = r < c || y <= x ? own[r * side * block.row_stride + c * side] : 0; });
  share.eliminate(pivots);

  if (thread < Order) {
    if (!is_usable_pivot(real_part(pivots[thread]))) report->broke_down = 1;
    pivots[thread] = 1 / sqrt(real_part(pivots[thread]));
  }
  __syncthreads();
  share.for_each([&](T entry, int r, int c) {
    if (r == c && y > x) return;
    entry = (r == c && y == x ? real_part(entry) : entry) * real_part(pivots[r * side + y]);
    block.data[(c * side + x) * block.row_stride + r * side + y] = conjugate(entry);
    own[r * side * block.row_stride + c * side] = entry;
  });
}

}  // namespace

template <class T>
void factor_top_unpivoted(cudaStream_t stream, MatrixView<T> block, Speculation<T> speculation) {
  constexpr int full = block_order<T>;
  const auto kernel = block.rows == full ? factor_by_lu<T, full> : factor_by_lu<T, full / 2>;
  launch_in_chain("factoring a diagonal block", kernel, {1}, dim3(side, side), 0, stream, block, speculation);
}

template <class T>
void factor_definite(cudaStream_t stream, MatrixView<T> block, PanelReport* report) {
  launch_in_chain("factoring a definite block", factor_by_cholesky<T, block_order<T>>, {1}, dim3(side, side), 0, stream,
                  block, report);
}

template void factor_top_unpivoted(cudaStream_t, MatrixView<Scalar32>, Speculation<Scalar32>);
template void factor_top_unpivoted(cudaStream_t, MatrixView<Scalar>, Speculation<Scalar>);
template void factor_definite(cudaStream_t, MatrixView<Scalar32>, PanelReport*);
template void factor_definite(cudaStream_t, MatrixView<Scalar>, PanelReport*);

}  // namespace mxp::cuda
