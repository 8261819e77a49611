// The FP64 product with a Hermitian matrix, reading each tile of one triangle once for itself and its mirror image.
#include "api/buffer.hpp"
#include "cuda/check.hpp"
#include "cuda/dense/blocks.hpp"
#include "cuda/dense/warp.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

constexpr int side = 256 / scalar_parts;
constexpr int warps = side / warp_size;  ///< each takes 32 of a tile's columns
constexpr int rows_per_lane = side / warp_size;
constexpr int batch = 4;  ///< columns that are read together

template <bool Magnitudes>
__device__ Scalar add_product(Scalar a, Scalar b, Scalar sum) {
  return Magnitudes ? fma(abs(a), abs(b), real_part(sum)) : fma(a, b, sum);
}

/// Leaves in sums[k * n + i] what the k-th tile of row i adds to y_i.
template <bool Magnitudes>
__global__ void __launch_bounds__(side, 2)
    multiply_tiles(const Scalar* a, Size stride, int n, const Scalar* x, Scalar* sums) {
  if (blockIdx.x < blockIdx.y) return;
  __shared__ Scalar warp_sums[warps][side];
  const int top = blockIdx.x * side + lane(), left = blockIdx.y * side + warp() * warp_size;
  Scalar weights[rows_per_lane], row_sums[rows_per_lane] = {};
#pragma unroll
  for (int r = 0; r < rows_per_lane; ++r) weights[r] = top + r * warp_size < n ? x[top + r * warp_size] : 0;

  for (int first = left; first < min(left + warp_size, n); first += batch) {
    Scalar entries[batch][rows_per_lane], factors[batch], column_sums[batch] = {};
#pragma unroll
    for (int c = 0; c < batch; ++c) {
      const Scalar* const column = a + (first + c) * stride + top;
      factors[c] = first + c < n ? x[first + c] : 0;
#pragma unroll
      for (int r = 0; r < rows_per_lane; ++r) {
        entries[c][r] = first + c < n && top + r * warp_size < n ? column[r * warp_size] : 0;
      }
    }
#pragma unroll
    for (int c = 0; c < batch; ++c) {
#pragma unroll
      for (int r = 0; r < rows_per_lane; ++r) {
        row_sums[r] = add_product<Magnitudes>(entries[c][r], factors[c], row_sums[r]);
        column_sums[c] = add_product<Magnitudes>(conjugate(entries[c][r]), weights[r], column_sums[c]);
      }
    }
    constexpr int lanes_per_sum = warp_size / batch;
    const Scalar sum = sum_each(column_sums);
    if (blockIdx.x > blockIdx.y && lane() % lanes_per_sum == 0)
      sums[Size{n} * blockIdx.x + first + lane() / lanes_per_sum] = sum;
  }

#pragma unroll
  for (int r = 0; r < rows_per_lane; ++r) warp_sums[warp()][r * warp_size + lane()] = row_sums[r];
  __syncthreads();
  Scalar sum = 0;
#pragma unroll
  for (int w = 0; w < warps; ++w) sum += warp_sums[w][threadIdx.x];
  const int i = blockIdx.x * side + threadIdx.x;
  if (i < n) sums[Size{n} * blockIdx.y + i] = sum;
}

__global__ void add_tiles(const Scalar* sums, int n, int tiles, Scalar* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Scalar sum = 0;
#pragma unroll 16
  for (int k = 0; k < tiles; ++k) sum += sums[Size{n} * k + i];
  y[i] = sum;
}

}  // namespace

void multiply_hermitian(Runtime& runtime, MatrixView<const Scalar> a, const DenseProduct& product) {
  const int n = static_cast<int>(a.rows), tiles = ceil_div(n, side);
  const Buffer<Scalar> sums(runtime, Size{tiles} * n, "partial sums of a Hermitian product");
  const cudaStream_t stream = native(runtime.stream());
  const Size stride = a.row_stride == 1 ? a.column_stride : a.row_stride;
  if (product.y) {
    multiply_tiles<false><<<dim3(tiles, tiles), side, 0, stream>>>(a.data, stride, n, product.x, sums.data());
    add_tiles<<<tiles, side, 0, stream>>>(sums.data(), n, tiles, product.y);
  }
  if (product.magnitudes) {
    multiply_tiles<true><<<dim3(tiles, tiles), side, 0, stream>>>(a.data, stride, n, product.x, sums.data());
    add_tiles<<<tiles, side, 0, stream>>>(sums.data(), n, tiles, product.magnitudes);
  }
  check_launch("a Hermitian product");
}

}  // namespace mxp::cuda
