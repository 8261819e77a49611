// A panel's row interchanges, applied to other columns as one permutation.
#include "cuda/dense/kernels.hpp"
#include "cuda/dense/launch.cuh"

namespace mxp::cuda {
namespace {

constexpr int most_pivots = block_order<float>;
constexpr int threads = 2 * most_pivots;  ///< one for each row that can move
constexpr int strip_packets = 8;          ///< each block moves a strip of 128 bytes

/// Rows of 16-byte packets.
struct Strips {
  uint4* data;
  Size row_stride;
  unsigned count;
};

__global__ void __launch_bounds__(threads) move_rows(const std::int32_t* pivots, int count, Strips left, Strips right) {
  follow_chain();
  __shared__ int partners[most_pivots];
  __shared__ int2 moves[threads];
  const int j = threadIdx.x % most_pivots;
  const int partner = j + (j < count ? pivots[j] : 0);
  if (threadIdx.x < most_pivots) partners[j] = partner;
  if (!__syncthreads_or(partner != j)) return;

  // Undoing the interchanges tells where a row's contents come from. Of equal partners, the last one does the move.
  const bool is_top = threadIdx.x < most_pivots;
  const int to = is_top ? j : partner;
  bool is_needed = j < count && (is_top || partner >= count);
  int from = to;
#pragma unroll 8
  for (int k = count - 1; k >= 0; --k) {
    const int other = partners[k];
    is_needed &= is_top || k <= j || other != to;
    from = from == k ? other : from == other ? k : from;
  }
  moves[threadIdx.x] = make_int2(from, is_needed ? to : from);
  __syncthreads();

  const bool is_left = blockIdx.x < left.count;
  const Size stride = is_left ? left.row_stride : right.row_stride;
  uint4* const column =
      (is_left ? left.data + blockIdx.x * strip_packets : right.data + (blockIdx.x - left.count) * strip_packets) +
      threadIdx.x % strip_packets;
  const int2* const own = moves + threadIdx.x / strip_packets * strip_packets;
  uint4 held[strip_packets];
#pragma unroll
  for (int k = 0; k < strip_packets; ++k) {
    if (own[k].x != own[k].y) held[k] = column[own[k].x * stride];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < strip_packets; ++k) {
    if (own[k].x != own[k].y) column[own[k].y * stride] = held[k];
  }
}

template <class T>
Strips strips_of(MatrixView<T> block) {
  constexpr Size per_packet = sizeof(uint4) / sizeof(T);
  return {reinterpret_cast<uint4*>(block.data), block.row_stride / per_packet,
          static_cast<unsigned>(block.columns / (per_packet * strip_packets))};
}

}  // namespace

template <class T>
void interchange(cudaStream_t stream, const std::int32_t* pivots, int count, MatrixView<T> left, MatrixView<T> right) {
  const Strips left_strips = strips_of(left), right_strips = strips_of(right);
  const unsigned blocks = left_strips.count + right_strips.count;
  if (blocks == 0) return;
  // The triangular solve that follows can start only on multiprocessors whose shared memory is configured for it.
  static const cudaError_t configured =
      cudaFuncSetAttribute(move_rows, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared);
  check(configured, "interchanging rows");
  launch_in_chain("interchanging rows", move_rows, {blocks}, threads, 0, stream, pivots, count, left_strips,
                  right_strips);
}

template void interchange(cudaStream_t, const std::int32_t*, int, MatrixView<Scalar32>, MatrixView<Scalar32>);
template void interchange(cudaStream_t, const std::int32_t*, int, MatrixView<Scalar>, MatrixView<Scalar>);

}  // namespace mxp::cuda
