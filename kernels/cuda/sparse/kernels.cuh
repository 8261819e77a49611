// The sparse product on NVIDIA GPUs. Each fetch path compiles it in a source of its own.
//
// The arithmetic is the portable kernel's. What this adds is that warps stay resident and read each slice's header
// ahead of time, so that a slice waits for memory once and not three times, and that the dot product needs no second
// launch.
#pragma once

#include "cuda/sparse/fetch.cuh"

namespace mxp::cuda {
namespace sparse {

using namespace sliced;

__device__ __forceinline__ double warp_sum(double term) {
#pragma unroll
  for (int distance = lanes / 2; distance > 0; distance /= 2) term += __shfl_xor_sync(~0U, term, distance);
  return term;
}

/// The sum over the block, in its first warp.
__device__ __forceinline__ double block_sum(double term) {
  __shared__ double sums[warps_per_block];
  term = warp_sum(term);
  if (threadIdx.x % lanes == 0) sums[threadIdx.x / lanes] = term;
  __syncthreads();
  term = 0;
#pragma unroll
  for (const double sum : sums) term += sum;
  return term;
}

/// The block that arrives last adds up the partial sums, always in the same order.
__device__ __forceinline__ void finish_dot(const SparseLaunch& launch, double term) {
  term = block_sum(term);
  bool is_last = false;
  if (threadIdx.x == 0) {
    launch.partial_dots[blockIdx.x] = term;
    __threadfence();
    is_last = atomicInc(launch.arrivals, gridDim.x - 1) == gridDim.x - 1;
    if (is_last) __threadfence();
  }
  if (!__syncthreads_or(is_last)) return;
  term = 0;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < gridDim.x; i += sparse_block) term += __ldcg(launch.partial_dots + i);
  term = block_sum(term);
  if (threadIdx.x == 0) *launch.product.vectors.dot = term;
}

__device__ __forceinline__ void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// The slices of one warp. A slice is looked at in three steps, which belong to consecutive turns.
template <class Precision, bool is_regular>
struct Walk {
  const SparseLaunch& launch;

  struct Header {
    int number;  ///< -1 for none
    Slice slice;
  };
  struct Ahead {
    Header header;
    SliceIndices indices;
    int place;
    int pattern;
    int exponent;
  };

  __device__ __forceinline__ int first_of_block(int turn) const {
    const int run = turn >> launch.run_shift;
    return ((run * gridDim.x + blockIdx.x) << launch.run_shift | (turn - (run << launch.run_shift))) * warps_per_block;
  }

  __device__ __forceinline__ Header read_header(int turn) const {
    // The first slices of a sorted window are its longest, so the warps take turns at them.
    const int rotation = is_regular ? 0 : 3 * turn + (turn >> 2);
    const int visit = first_of_block(turn) + (threadIdx.x / lanes + rotation) % warps_per_block;
    if (visit >= launch.product.visits) return {-1, {}};
    const int number = is_regular ? visit : launch.product.slice_at(visit);
    return {number, load_once(launch.product.layout.slices + number)};
  }

  __device__ __forceinline__ Ahead read_ahead(const Header& header) const {
    const Product& product = launch.product;
    const int lane = threadIdx.x % lanes, position = header.number * lanes + lane;
    Ahead ahead{header, {}, position & (window - 1)};
    if (header.number < 0) return ahead;
    ahead.exponent = exponent_of<Precision>(product, header.number);
    if (is_regular || header.slice.indexing == Indexing::table) {
      ahead.pattern = product.layout.patterns[position];
    } else {
      ahead.indices = product.layout.slice_indices[header.number];
    }
    if (!is_regular && header.slice.is_sorted) ahead.place = product.layout.order[position];
    if (lane < launch.prefetch && lane * 32 < header.slice.steps * product.values.bits) {
      prefetch_line(static_cast<const std::uint32_t*>(product.values.entries) +
                    Size{header.slice.first_step} * product.values.bits + lane * 32);
    }
    return ahead;
  }

  template <class Fetcher>
  __device__ __forceinline__ double multiply(const Ahead& ahead, const Fetcher& fetch) const {
    const Product& product = launch.product;
    const int lane = threadIdx.x % lanes, position = ahead.header.number * lanes + lane;
    const int row = is_regular ? position : product.layout.row_in_window(position, ahead.place);
    if (static_cast<unsigned>(row) >= static_cast<unsigned>(product.layout.rows)) return 0;
    const Epilogue<typename Precision::Work> epilogue(product.vectors, row);
    const LaneStart start{ahead.header.slice, ahead.indices, row, ahead.pattern, ahead.exponent};
    return epilogue.finish(product.vectors, row, sum_lane<Precision, true, !is_regular>(product, start, lane, fetch));
  }
};

template <class Precision, Fetch path, bool is_regular, int resident_blocks>
__global__ void __launch_bounds__(sparse_block, resident_blocks)
    multiply_rows(const __grid_constant__ SparseLaunch launch) {
  using Work = typename Precision::Work;
  const Product& product = launch.product;
  const Walk<Precision, is_regular> walk{launch};
  const auto first = walk.read_header(0);
  auto header = walk.read_header(1);
  auto current = walk.read_ahead(first);
  if (product.is_skipped()) return;

  double dot = 0;
  for (int turn = 0; walk.first_of_block(turn) < product.visits; ++turn) {
    const auto next = walk.read_ahead(header);
    header = walk.read_header(turn + 2);
    dot += walk.multiply(current, Fetcher<Work, path>{launch.source});
    current = next;
  }
  if constexpr (!is_regular) {
    for (int i = blockIdx.x * sparse_block + threadIdx.x; i < product.layout.long_row_count;
         i += gridDim.x * sparse_block) {
      dot += finish_long_row<Work>(product, i);
    }
  }
  if (product.vectors.dot) finish_dot(launch, dot);
}

template <class Precision, Fetch path>
__global__ void __launch_bounds__(sparse_block) sum_pieces(const __grid_constant__ SparseLaunch launch) {
  const Product& product = launch.product;
  const int piece = blockIdx.x * warps_per_block + threadIdx.x / lanes, lane = threadIdx.x % lanes;
  if (piece >= product.layout.piece_count || product.is_skipped()) return;
  const Fetcher<typename Precision::Work, path> fetch{launch.source};
  const double sum = warp_sum(sum_piece_lane<Precision>(product, piece, lane, fetch));
  if (lane == 0) product.piece_sums[piece] = sum;
}

template <class Precision, Fetch path, bool is_regular, int resident_blocks>
SparseKernelSet kernel_set() {
  return {sum_pieces<Precision, path>, multiply_rows<Precision, path, is_regular, resident_blocks>, resident_blocks};
}

}  // namespace sparse

template <Fetch path>
SparseKernelSet sparse_kernels(sliced::Storage storage, Format work, bool is_regular, int variant) {
  return sliced::with_precision(storage, work, [&]<class Precision>(Precision) {
    constexpr int wide = sizeof(typename Precision::Work) == 8;
    using R = typename Precision::Reader;
    if constexpr (path == Fetch::readonly && (std::is_same_v<R, sliced::ValueReader<double>> ||
                                              (!wide && (std::is_same_v<R, sliced::ValueReader<float>> ||
                                                         std::is_same_v<R, sliced::ValueReader<Fp16>>)))) {
      if (variant == 1)
        return is_regular ? sparse::kernel_set<Precision, path, true, 6 - wide>()
                          : sparse::kernel_set<Precision, path, false, 5 - wide>();
    }
    return is_regular ? sparse::kernel_set<Precision, path, true, 5 - wide>()
                      : sparse::kernel_set<Precision, path, false, 4 - wide>();
  });
}

}  // namespace mxp::cuda
