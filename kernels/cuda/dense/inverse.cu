// The inverses of a triangle's diagonal blocks, in one launch. Each thread block finds 32 columns of one inverse by
// block substitution.
#include "cuda/dense/substitution.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

using Staged = StagedTriangle<Scalar32, 8>;
using Column = Scalar32[Staged::rows_per_lane][1];

constexpr int tile = Staged::capacity;
constexpr int strip = substitution_warps * Staged::lanes_across;

/// Rows and columns are numbered by the steps of substitution. The strips that take longest start first.
__global__ void __launch_bounds__(substitution_threads, 2)
    invert_strips(Triangle<Scalar32> t, int width, int count, Scalar32* inverses) {
  const MatrixView<const Scalar32>& m = t.entries;
  const Size first = Size{blockIdx.x % count} * width;
  const int order = static_cast<int>(min(Size{width}, m.rows - first)), left = blockIdx.x / count * strip;
  const int column = left + warp() * Staged::lanes_across + lane() % Staged::lanes_across;
  const auto place = [&](int step) { return t.lower ? step : order - 1 - step; };
  const auto row_of = [&](int top, int q) { return top + Staged::lanes_down * q + lane() / Staged::lanes_across; };
  const auto entry = [&](int top, int q) -> Scalar32& {
    return inverses[(first + place(row_of(top, q))) * width + place(column)];
  };
  const auto tile_at = [&](int top, int side) -> Triangle<Scalar32> {
    const auto start = [&](int step) { return first + place(t.lower ? step : step + tile - 1); };
    return {
        {m.data + start(top) * m.row_stride + start(side) * m.column_stride, tile, tile, m.row_stride, m.column_stride},
        t.lower,
        t.unit_diagonal};
  };

  follow_chain();
  if (left >= order) return;
  Staged& staged = Staged::in_shared_memory();
  for (int top = 0; top < order; top += tile) {
    Column x;
#pragma unroll
    for (int q = 0; q < Staged::rows_per_lane; ++q) x[q][0] = row_of(top, q) == column ? 1 : 0;
    for (int side = left / tile * tile; side < top; side += tile) {
      staged.start_loading_square(tile_at(top, side));
      Column solved;
#pragma unroll
      for (int q = 0; q < Staged::rows_per_lane; ++q) solved[q][0] = entry(side, q);
      staged.finish_loading();
      staged.subtract_product(solved, x);
      __syncthreads();
    }
    if (top + tile > left) {
      staged.start_loading(tile_at(top, top));
      staged.finish_loading();
      staged.solve(tile, x);
      __syncthreads();
    }
#pragma unroll
    for (int q = 0; q < Staged::rows_per_lane; ++q) entry(top, q) = x[q][0];
  }
}

}  // namespace

void invert_diagonal_blocks(cudaStream_t stream, const Triangle<Scalar32>& t, Size width, Scalar32* inverses) {
  const Size count = ceil_div(t.order(), width);
  Staged::launch<invert_strips>(stream, count * width / strip, t, static_cast<int>(width), static_cast<int>(count),
                                inverses);
}

}  // namespace mxp::cuda
