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

__device__ Scalar add_product(bool of_magnitudes, Scalar a, Scalar b, Scalar sum) {
  return of_magnitudes ? fma(abs(a), abs(b), real_part(sum)) : fma(a, b, sum);
}

/// Leaves in sums[k * n + i] what the k-th tile of row i adds to y_i. If both results are wanted, the sums of
/// magnitudes follow those.
template <bool Products, bool Magnitudes>
__global__ void __launch_bounds__(side, 2)
    multiply_tiles(const Scalar* a, Size stride, int n, const Scalar* x, Scalar* sums) {
  constexpr int results = Products + Magnitudes, batch = 4 / results;  // columns that are read together
  if (blockIdx.x < blockIdx.y) return;
  __shared__ Scalar warp_sums[results][warps][side];
  const int top = blockIdx.x * side + lane(), left = blockIdx.y * side + warp() * warp_size;
  const auto sums_of = [&](int result, unsigned tile) { return sums + Size{n} * (result * gridDim.x + tile); };
  Scalar weights[rows_per_lane], row_sums[results][rows_per_lane] = {};
#pragma unroll
  for (int r = 0; r < rows_per_lane; ++r) weights[r] = top + r * warp_size < n ? x[top + r * warp_size] : 0;

  for (int first = left; first < min(left + warp_size, n); first += batch) {
    Scalar entries[batch][rows_per_lane], factors[batch];
#pragma unroll
    for (int c = 0; c < batch; ++c) {
      const Scalar* const column = a + (first + c) * stride + top;
      factors[c] = first + c < n ? x[first + c] : 0;
#pragma unroll
      for (int r = 0; r < rows_per_lane; ++r) {
        entries[c][r] = first + c < n && top + r * warp_size < n ? column[r * warp_size] : 0;
      }
    }
    Scalar column_sums[results * batch] = {};
#pragma unroll
    for (int k = 0; k < results * batch; ++k) {
      const int result = k / batch, c = k % batch;
      const bool of_magnitudes = result == Products;
#pragma unroll
      for (int r = 0; r < rows_per_lane; ++r) {
        row_sums[result][r] = add_product(of_magnitudes, entries[c][r], factors[c], row_sums[result][r]);
        column_sums[k] = add_product(of_magnitudes, conjugate(entries[c][r]), weights[r], column_sums[k]);
      }
    }
    constexpr int lanes_per_sum = warp_size / (results * batch);
    const Scalar sum = sum_each(column_sums);
    const int k = lane() / lanes_per_sum;
    if (blockIdx.x > blockIdx.y && lane() % lanes_per_sum == 0) sums_of(k / batch, blockIdx.x)[first + k % batch] = sum;
  }

#pragma unroll
  for (int k = 0; k < results * rows_per_lane; ++k) {
    const int result = k / rows_per_lane, r = k % rows_per_lane;
    warp_sums[result][warp()][r * warp_size + lane()] = row_sums[result][r];
  }
  __syncthreads();
  const int i = blockIdx.x * side + threadIdx.x;
#pragma unroll
  for (int result = 0; result < results; ++result) {
    Scalar sum = 0;
#pragma unroll
    for (int w = 0; w < warps; ++w) sum += warp_sums[result][w][threadIdx.x];
    if (i < n) sums_of(result, blockIdx.y)[i] = sum;
  }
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
  const bool wants_both = product.y && product.magnitudes;
  const Size count = Size{tiles} * n, stride = a.row_stride == 1 ? a.column_stride : a.row_stride;
  const Buffer<Scalar> sums(runtime, (1 + wants_both) * count, "partial sums of a Hermitian product");
  const cudaStream_t stream = native(runtime.stream());
  const auto kernel = wants_both  ? multiply_tiles<true, true>
                      : product.y ? multiply_tiles<true, false>
                                  : multiply_tiles<false, true>;
  kernel<<<dim3(tiles, tiles), side, 0, stream>>>(a.data, stride, n, product.x, sums.data());
  if (product.y) add_tiles<<<tiles, side, 0, stream>>>(sums.data(), n, tiles, product.y);
  if (product.magnitudes)
    add_tiles<<<tiles, side, 0, stream>>>(sums.data() + wants_both * count, n, tiles, product.magnitudes);
  check_launch("a Hermitian product");
}

}  // namespace mxp::cuda
