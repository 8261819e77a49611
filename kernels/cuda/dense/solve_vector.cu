// A whole triangular solve in one kernel.
//
// Each thread block owns one block row. It loads a tile, waits for the part of x that the tile multiplies, and goes on
// to the next; at the diagonal it substitutes, or multiplies by the inverse, and posts its own part. Block rows are
// claimed in the order in which the thread blocks start, so none waits for one that is not running.
#include "cuda/dense/substitution.cuh"

namespace mxp::cuda {
namespace {

template <class T>
using Staged = StagedTriangle<T, warp_size>;

/// The scratch starts with all bits set. That is a NaN that no block posts, so it stands for a part yet to come.
constexpr std::uint64_t unposted = ~std::uint64_t{0};

/// Run by one warp. Blocks that are not next poll slowly, to leave the memory system to the one that is.
template <class T>
__device__ __forceinline__ void fetch_part(const T* posted, bool is_urgent, Packet<T>* part) {
  ulonglong2 words;
  wait_until([&] {
    std::uint64_t first, second;
    peek(reinterpret_cast<const Packet<T>*>(posted) + lane(), first, second);
    words = make_ulonglong2(first, second);
    const bool has_arrived = first != unposted && second != unposted;
    if (!has_arrived && !is_urgent) __nanosleep(300);
    return has_arrived;
  });
  reinterpret_cast<ulonglong2*>(part)[lane()] = words;
}

/// Run by one warp: solves for the block's part of x in place.
template <class T>
__device__ __forceinline__ void substitute(const Triangle<T>& diagonal, T* part) {
  const auto entry = [&](int q) -> T& { return part[row_at_step(diagonal, warp_size * q + lane())]; };
  T own[Staged<T>::rows_per_lane][1];
#pragma unroll
  for (int q = 0; q < Staged<T>::rows_per_lane; ++q) own[q][0] = entry(q);
  Staged<T>::in_shared_memory().solve(block_order<T>, own);
  __syncwarp();
#pragma unroll
  for (int q = 0; q < Staged<T>::rows_per_lane; ++q) entry(q) = own[q][0];
  __syncwarp();
}

/// Run by one warp.
template <class T>
__device__ __forceinline__ void post_part(const Packet<T>* part, T* posted, T* x) {
  Packet<T> own = part[lane()];
#pragma unroll
  for (T& entry : own.entries) entry = entry == entry ? entry : static_cast<RealOf<T>>(NAN);
  const auto words = reinterpret_bits<ulonglong2>(own);
  post(reinterpret_cast<Packet<T>*>(posted) + lane(), words.x, words.y);
  reinterpret_cast<ulonglong2*>(x)[lane()] = words;
}

/// A thread's share of a sum of tiles times parts of x. A line is a row of a tile if `RowMajor`, and a column
/// otherwise. A warp takes consecutive lines, and a lane one packet of each.
template <class T, bool RowMajor>
class TileSums {
 public:
  static constexpr int order = block_order<T>, size = Packet<T>::size, lines = order / substitution_warps;
  using Lines = Packet<T>[lines];

  __device__ __forceinline__ void add(const Lines& tile, const Packet<T>* part) {
#pragma unroll
    for (int l = 0; l < lines; ++l) {
#pragma unroll
      for (int k = 0; k < size; ++k) {
        const T factor =
            RowMajor ? part[lane()].entries[k] : part[warp() * (lines / size) + l / size].entries[l % size];
        T& sum = partial_[RowMajor ? l : k];
        sum = fma(tile[l].entries[k], factor, sum);
      }
    }
  }

  /// Run by the whole block, which leaves finish(sum) of each row in `part`.
  template <class Finish>
  __device__ __forceinline__ void reduce(Packet<T>* part, const Finish& finish) const {
    constexpr int layers = RowMajor ? 1 : substitution_warps;
    __shared__ Packet<T> sums[layers][warp_size];
    T* const totals = sums[0][0].entries;
    if constexpr (RowMajor) {
      const T sum = sum_each(partial_);
      if (lane() % (warp_size / lines) == 0) totals[warp() * lines + lane() / (warp_size / lines)] = sum;
    } else {
#pragma unroll
      for (int k = 0; k < size; ++k) sums[warp()][lane()].entries[k] = partial_[k];
    }
    __syncthreads();
    if (threadIdx.x < order) {
      T sum = 0;
#pragma unroll
      for (int layer = 0; layer < layers; ++layer) sum += totals[layer * order + threadIdx.x];
      reinterpret_cast<T*>(part)[threadIdx.x] = finish(sum);
    }
    __syncthreads();
  }

 private:
  T partial_[RowMajor ? lines : size] = {};
};

template <class T, bool RowMajor>
__global__ void __launch_bounds__(substitution_threads, 2)
    solve_by_block_rows(Triangle<T> t, DiagonalInverses<T> inverses, T* x, T* scratch) {
  using Sums = TileSums<T, RowMajor>;
  constexpr int order = Sums::order, lines = Sums::lines;
  __shared__ Packet<T> parts[2][warp_size];
  __shared__ int claimed;
  const MatrixView<const T>& m = t.entries;

  follow_chain();
  if (threadIdx.x == 0) claimed = atomicAdd(reinterpret_cast<int*>(scratch + m.rows), 1) + 1;
  __syncthreads();
  const int turn = claimed;
  const auto start_of = [&](int step) { return Size{t.lower ? step : static_cast<int>(gridDim.x) - 1 - step} * order; };
  const Size first = start_of(turn), line_stride = RowMajor ? m.row_stride : m.column_stride;
  const Triangle<T> diagonal{
      {m.data + first * (line_stride + 1), order, order, m.row_stride, m.column_stride}, t.lower, t.unit_diagonal};
  const T own = threadIdx.x < order ? x[first + threadIdx.x] : 0;
  Staged<T>& staged = Staged<T>::in_shared_memory();
  Packet<T>* const inverse = reinterpret_cast<Packet<T>*>(&staged) + warp() * lines * warp_size + lane();
  if (inverses.entries) {
    const T* const top = inverses.entries + (first + warp() * lines) * inverses.width + first % inverses.width;
#pragma unroll
    for (int l = 0; l < lines; ++l)
      inverse[l * warp_size] = reinterpret_cast<const Packet<T>*>(top + l * inverses.width)[lane()];
  } else {
    staged.start_loading(diagonal);
    staged.finish_loading();
  }

  Sums sums;
  typename Sums::Lines loaded;
  for (int step = 0; step < turn; ++step) {
    const T* tile = m.data + first * m.row_stride + start_of(step) * m.column_stride + warp() * lines * line_stride;
#pragma unroll
    for (int l = 0; l < lines; ++l) loaded[l] = reinterpret_cast<const Packet<T>*>(tile + l * line_stride)[lane()];
    if (warp() == 0) fetch_part(scratch + start_of(step), turn - step <= 2, parts[step % 2]);
    __syncthreads();
    sums.add(loaded, parts[step % 2]);
  }

  Packet<T>* const part = parts[0];
  sums.reduce(part, [&](T sum) { return own - sum; });
  if (inverses.entries) {
#pragma unroll
    for (int l = 0; l < lines; ++l) loaded[l] = inverse[l * warp_size];
    Sums product;
    product.add(loaded, part);
    product.reduce(part, [](T sum) { return sum; });
  } else if (warp() == 0) {
    substitute(diagonal, part->entries);
  }
  if (warp() == 0) post_part(part, scratch + first, x + first);
}

}  // namespace

template <class T>
void solve_vector(cudaStream_t stream, const Triangle<T>& t, DiagonalInverses<T> inverses, T* x, T* scratch) {
  check(cudaMemsetAsync(scratch, 0xff, (t.order() + 4) * sizeof(T), stream), "a triangular solve");
  const Size blocks = t.order() / block_order<T>;
  if (t.entries.column_stride == 1) {
    Staged<T>::template launch<solve_by_block_rows<T, true>>(stream, blocks, t, inverses, x, scratch);
  } else {
    Staged<T>::template launch<solve_by_block_rows<T, false>>(stream, blocks, t, inverses, x, scratch);
  }
}

template void solve_vector(cudaStream_t, const Triangle<Scalar32>&, DiagonalInverses<Scalar32>, Scalar32*, Scalar32*);
template void solve_vector(cudaStream_t, const Triangle<Scalar>&, DiagonalInverses<Scalar>, Scalar*, Scalar*);

}  // namespace mxp::cuda
