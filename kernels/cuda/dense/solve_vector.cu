// A whole triangular solve in one kernel.
//
// Each thread block owns one block row. It loads a tile, waits for the part of x that the tile multiplies, and goes on
// to the next; at the diagonal it substitutes and posts its own part. Block rows are claimed in the order in which the
// thread blocks start, so none waits for one that is not running.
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

/// Run by one warp: solves for the block's part of x in place, and posts it.
template <class T>
__device__ __forceinline__ void finish_part(const Triangle<T>& diagonal, Packet<T>* part, T* posted, T* x) {
  const auto entry = [&](int q) -> T& {
    return reinterpret_cast<T*>(part)[row_at_step(diagonal, warp_size * q + lane())];
  };
  T own[Staged<T>::rows_per_lane][1];
#pragma unroll
  for (int q = 0; q < Staged<T>::rows_per_lane; ++q) own[q][0] = entry(q);
  Staged<T>::in_shared_memory().solve(block_order<T>, own);
  __syncwarp();
#pragma unroll
  for (int q = 0; q < Staged<T>::rows_per_lane; ++q) {
    entry(q) = own[q][0] == own[q][0] ? own[q][0] : static_cast<RealOf<T>>(NAN);
  }
  __syncwarp();
  const ulonglong2 words = reinterpret_cast<const ulonglong2*>(part)[lane()];
  post(reinterpret_cast<Packet<T>*>(posted) + lane(), words.x, words.y);
  reinterpret_cast<ulonglong2*>(x)[lane()] = words;
}

/// A line is a row of a tile if `RowMajor`, and a column otherwise. A warp loads a line at a time.
template <class T, bool RowMajor>
__global__ void __launch_bounds__(substitution_threads, 2) solve_by_block_rows(Triangle<T> t, T* x, T* scratch) {
  constexpr int order = block_order<T>, size = Packet<T>::size, lines = order / substitution_warps;
  constexpr int layers = RowMajor ? 1 : substitution_warps;
  __shared__ Packet<T> parts[2][warp_size];
  __shared__ Packet<T> sums[layers][warp_size];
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
  T own = threadIdx.x < order ? x[first + threadIdx.x] : 0;
  Staged<T>::in_shared_memory().start_loading(diagonal);
  Staged<T>::in_shared_memory().finish_loading();

  T partial[RowMajor ? lines : size] = {};
  for (int step = 0; step < turn; ++step) {
    const T* tile = m.data + first * m.row_stride + start_of(step) * m.column_stride + warp() * lines * line_stride;
    Packet<T> loaded[lines];
#pragma unroll
    for (int l = 0; l < lines; ++l) loaded[l] = reinterpret_cast<const Packet<T>*>(tile + l * line_stride)[lane()];
    Packet<T>* const part = parts[step % 2];
    if (warp() == 0) fetch_part(scratch + start_of(step), turn - step <= 2, part);
    __syncthreads();
#pragma unroll
    for (int l = 0; l < lines; ++l) {
#pragma unroll
      for (int k = 0; k < size; ++k) {
        const T factor =
            RowMajor ? part[lane()].entries[k] : part[warp() * (lines / size) + l / size].entries[l % size];
        T& sum = partial[RowMajor ? l : k];
        sum = fma(loaded[l].entries[k], factor, sum);
      }
    }
  }

  T* const totals = reinterpret_cast<T*>(sums);
  if constexpr (RowMajor) {
    const T sum = sum_each(partial);
    if (lane() % (warp_size / lines) == 0) totals[warp() * lines + lane() / (warp_size / lines)] = sum;
  } else {
#pragma unroll
    for (int k = 0; k < size; ++k) sums[warp()][lane()].entries[k] = partial[k];
  }
  __syncthreads();
  if (threadIdx.x < order) {
#pragma unroll
    for (int layer = 0; layer < layers; ++layer) own -= totals[layer * order + threadIdx.x];
    totals[threadIdx.x] = own;
  }
  __syncthreads();
  if (warp() == 0) finish_part(diagonal, sums[0], scratch + first, x + first);
}

}  // namespace

template <class T>
void solve_vector(cudaStream_t stream, const Triangle<T>& t, T* x, T* scratch) {
  check(cudaMemsetAsync(scratch, 0xff, (t.order() + 4) * sizeof(T), stream), "a triangular solve");
  const Size blocks = t.order() / block_order<T>;
  if (t.entries.column_stride == 1) {
    Staged<T>::template launch<solve_by_block_rows<T, true>>(stream, blocks, t, x, scratch);
  } else {
    Staged<T>::template launch<solve_by_block_rows<T, false>>(stream, blocks, t, x, scratch);
  }
}

template void solve_vector(cudaStream_t, const Triangle<Scalar32>&, Scalar32*, Scalar32*);
template void solve_vector(cudaStream_t, const Triangle<Scalar>&, Scalar*, Scalar*);

}  // namespace mxp::cuda
