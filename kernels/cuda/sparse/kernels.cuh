// The sparse product on NVIDIA GPUs. Each fetch path compiles it in a source of its own.
//
// The arithmetic is the portable kernel's. What this adds is that warps stay resident and read each slice's header
// ahead of time, so that a slice waits for memory once and not three times, and that the dot product needs no second
// launch.
#pragma once

#include "cuda/sparse/dot.cuh"
#include "cuda/sparse/fetch.cuh"
#include "cuda/warp.cuh"
#include "formats/scalar.hpp"

namespace mxp::cuda {
namespace sparse {

using namespace sliced;

/// The slices of one warp. In each iteration a block takes consecutive slices, so that they share the vector in its
/// cache. The loop is a pipeline of four stages: a slice's number, its header, what the header points to, and its
/// entries. Prefetching further into L2 slows meshes, and the offsets are no faster in shared memory than in the cache.
template <class Precision, bool is_regular>
class Walk {
  using Work = typename Precision::Work;

 public:
  struct Header {
    int number;  ///< -1 past the end, where reading the first slice again spares the later stages a test
    Slice slice;
  };
  struct Ahead {
    Header header;
    SliceIndices indices;
    int place;
    int pattern;
    RealOf<Work> scale;
  };

  __device__ __forceinline__ explicit Walk(const Product& product) : product_(product) {}

  __device__ __forceinline__ int next_number() {
    const int visit = first_ + seat_, warps = blockDim.x / lanes;
    first_ += gridDim.x * warps;
    if constexpr (!is_regular) {
      // The first slices of a sorted window are its longest, so the warps take turns at them.
      seat_ += 7;
      if (seat_ >= warps) seat_ -= warps;
    }
    return visit >= product_.visits ? -1 : is_regular ? visit : product_.slice_at(visit);
  }

  __device__ __forceinline__ Header read_header(int number) const {
    return {number, load_once(product_.layout.slices + max(number, 0))};
  }

  __device__ __forceinline__ Ahead read_ahead(const Header& header) const {
    const Layout& layout = product_.layout;
    const unsigned number = max(header.number, 0), position = number * lanes + lane_;
    const auto scale = scale_of<Precision>(product_, number);
    if constexpr (is_regular) {
      return {header, {}, 0, layout.patterns[position], scale};
    } else {
      // For what the slice lacks, entry 0 is read, which is always cached. Choosing after the load would stall the
      // warp.
      const bool uses_table = header.slice.indexing() == Indexing::table;
      return {header, layout.slice_indices[uses_table ? 0 : number],
              layout.order[header.slice.is_sorted() ? position : 0], layout.patterns[uses_table ? position : 0], scale};
    }
  }

  template <class Fetcher>
  __device__ __forceinline__ void multiply(const Ahead& ahead, const Fetcher& fetch, Scalar& dot) const {
    constexpr bool overlaps = !std::is_same_v<typename Precision::Reader, MinifloatReader>;
    const Slice slice = ahead.header.slice;
    const int position = ahead.header.number * lanes + lane_;
    const int place = slice.is_sorted() ? ahead.place : position & (window - 1);
    const int row = is_regular ? position : product_.layout.row_in_window(position, place);
    if (is_regular ? row >= product_.layout.rows : row < 0) return;
    const Epilogue<OneRow<Work>> epilogue(product_.vectors, row);
    const Work sum = is_regular || slice.indexing() == Indexing::table
                         ? sum_table_lane<Precision>(product_, slice, lane_, row, ahead.pattern, fetch)
                         : sum_indexed_lane<Precision, overlaps>(product_, slice, ahead.indices, lane_, fetch);
    epilogue.finish(product_.vectors, row, ahead.scale * sum, dot);
  }

 private:
  const Product& product_;
  int lane_ = threadIdx.x % lanes;
  int seat_ = threadIdx.x / lanes;
  int first_ = blockIdx.x * (blockDim.x / lanes);
};

/// More warps would leave too few registers for a batch's loads to be in flight together.
template <class Precision>
inline constexpr int resident_warps = sizeof(typename Precision::Work) == 4 ? 32 : 24;

template <class Precision, Fetch path, bool is_regular>
__global__ void __launch_bounds__(resident_warps<Precision>* lanes, 1)
    multiply_rows(const __grid_constant__ SparseLaunch launch) {
  using Work = typename Precision::Work;
  const Product& product = launch.product;
  Scalar dot = 0;
  if (product.visits > 0) {
    Walk<Precision, is_regular> walk(product);
    const auto first = walk.read_header(walk.next_number());
    auto header = walk.read_header(walk.next_number());
    int number = walk.next_number();
    auto current = walk.read_ahead(first);
    if (product.is_skipped()) return;
    while (current.header.number >= 0) {
      const auto next = walk.read_ahead(header);
      header = walk.read_header(number);
      number = walk.next_number();
      walk.multiply(current, Fetcher<Work, path>{launch.source}, dot);
      current = next;
    }
  } else if (product.is_skipped()) {
    return;
  }
  if constexpr (!is_regular) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < product.layout.long_row_count;
         i += gridDim.x * blockDim.x) {
      finish_long_row<Work>(product, i, dot);
    }
  }
  if (product.vectors.dot) finish_sums<1>(launch.scratch, {dot}, {product.vectors.dot});
}

template <class Precision, Fetch path>
__global__ void __launch_bounds__(pieces_per_block* lanes) sum_pieces(const __grid_constant__ SparseLaunch launch) {
  const Product& product = launch.product;
  const int piece = blockIdx.x * pieces_per_block + threadIdx.x / lanes, lane = threadIdx.x % lanes;
  if (piece >= product.layout.piece_count || product.is_skipped()) return;
  const Fetcher<typename Precision::Work, path> fetch{launch.source};
  const Scalar sum = sum_over_warp<Scalar>(sum_piece_lane<Precision>(product, piece, lane, fetch));
  if (lane == 0) product.piece_sums[piece] = sum;
}

}  // namespace sparse

template <Fetch path>
SparseKernelSet sparse_kernels(sliced::Storage storage, Format work, bool is_regular) {
  return sliced::with_precision(storage, work, [&]<class Precision>(Precision) {
    using namespace sparse;
    return SparseKernelSet{sum_pieces<Precision, path>,
                           is_regular ? multiply_rows<Precision, path, true> : multiply_rows<Precision, path, false>,
                           resident_warps<Precision>};
  });
}

}  // namespace mxp::cuda
