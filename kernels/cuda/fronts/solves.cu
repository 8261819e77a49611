// Triangular solves with the fronts of a batch; SolveStrip gives the formulas. One block takes all the steps of a
// narrow front. Wider fronts have a launch for each step, in which many blocks share a front.
#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/fronts/kernels.hpp"
#include "cuda/warp.cuh"

namespace mxp::cuda {
namespace {

/// About four times the threads that a large GPU holds at once.
constexpr int wanted_threads = 1 << 20;

template <class T>
struct SolveLaunch {
  Fronts<T> all;
  int first_front;
  bool transposed;
  bool is_forward;
  int first = 0;   ///< pivot of the strip
  int shares = 1;  ///< blocks for each front

  __device__ Front front() const { return all.fronts[first_front + blockIdx.x / shares]; }
  __device__ int share() const { return blockIdx.x % shares; }
};

/// The sum of a[k a_step] x[k] for k from `first` to before `last`, in steps of `step`, with many loads in flight.
template <int batch, class T>
__device__ T sum_of_products(const T* a, Size a_step, const T* x, int first, int last, int step,
                             bool conjugates = false) {
  T sum = 0;
  a += first * a_step;
  for (int k = first; k < last; k += batch * step) {
    T entries[batch];
#pragma unroll
    for (int l = 0; l < batch; ++l, a += step * a_step)
      entries[l] = k + l * step < last ? load_as_word(a, [](auto* word) { return __ldcs(word); }) : 0;
#pragma unroll
    for (int l = 0; l < batch; ++l)
      sum += conjugate_if(conjugates, entries[l]) * (k + l * step < last ? x[k + l * step] : 0);
  }
  return sum;
}

/// The product with a transpose, which gives y.
template <class T>
struct Dots {
  __device__ Dots(const SolveStrip<T>& of, bool forward)
      : strip(of), is_forward(forward), a(forward ? of.lower_inverse : of.upper) {}

  /// One of so many threads' part of a column.
  __device__ T part(int j, int thread, int threads) const {
    const int rows = is_forward ? min(round_up(j + 1, pivot_block), static_cast<int>(a.rows)) : a.rows;
    return sum_of_products<8 / parts_of<T>, T>(a.data + j * a.column_stride, 1, is_forward ? strip.top : strip.below,
                                               thread, rows, threads, strip.conjugates);
  }
  __device__ void store(int j, T dot) const {
    if (strip.signs) dot *= strip.signs[j];
    strip.y[j] = is_forward ? dot : strip.y[j] - dot;
  }

  const SolveStrip<T>& strip;
  bool is_forward;
  MatrixView<const T> a;
};

/// The product with y.
template <class T>
struct Rows {
  __device__ Rows(const SolveStrip<T>& of, bool forward)
      : strip(of), is_forward(forward), a(forward ? of.lower : of.upper_inverse) {}

  /// One of so many threads' part of a row.
  __device__ T part(int i, int thread, int threads) const {
    const int left = is_forward ? 0 : i & -pivot_block;
    return sum_of_products<16 / parts_of<T>, T>(a.data + i, a.column_stride, strip.y, left + thread, a.columns,
                                                threads);
  }
  __device__ void store(int i, T sum) const { is_forward ? strip.below[i] -= sum : strip.top[i] = sum; }

  const SolveStrip<T>& strip;
  bool is_forward;
  MatrixView<const T> a;
};

template <class T>
__device__ void gather(const Fronts<T>& all, const Front& front, bool is_forward) {
  T* const own = all.vectors + front.rows;
  if (!is_forward) {
    const T* const parents = front.parent < 0 ? nullptr : all.vectors + all.fronts[front.parent].rows;
    for (int i = front.pivots + threadIdx.x; i < front.order; i += blockDim.x)
      own[i] = parents[all.in_parent[front.rows + i]];
    return;
  }
  for (int i = threadIdx.x; i < front.order; i += blockDim.x)
    own[i] = i < front.pivots ? all.solved[front.first + i] : 0;
  for (int k = 0; k < front.children; ++k) {
    const Front child = all.fronts[all.children[front.first_child + k]];
    __syncthreads();
    for (Size i = child.rows + child.pivots + threadIdx.x; i < child.rows + child.order; i += blockDim.x) {
      own[all.in_parent[i]] += all.vectors[i];
    }
  }
}

template <class T>
__global__ __launch_bounds__(1024) void solve_narrow_fronts(const SolveLaunch<T> launch) {
  const Front front = launch.front();
  gather(launch.all, front, launch.is_forward);
  const SolveStrip<T> strip(launch.all, front, 0, launch.transposed);
  const Dots<T> dots(strip, launch.is_forward);
  const Rows<T> rows(strip, launch.is_forward);
  __syncthreads();
  for (int j = warp(); j < front.pivots; j += blockDim.x / warp_size) {
    const T dot = sum_over_warp(dots.part(j, lane(), warp_size));
    if (lane() == 0) dots.store(j, dot);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < rows.a.rows; i += blockDim.x) rows.store(i, rows.part(i, 0, 1));
}

template <class T>
__global__ __launch_bounds__(1024) void gather_fronts(const SolveLaunch<T> launch) {
  gather(launch.all, launch.front(), launch.is_forward);
}

/// `group` warps share a column: one, or all of a block.
template <class T, int group>
__global__ __launch_bounds__(8 * warp_size) void solve_by_dots(const SolveLaunch<T> launch) {
  constexpr int columns_at_once = 8 / group;
  __shared__ T sums[8];
  const Front front = launch.front();
  if (front.pivots <= launch.first) return;
  const SolveStrip<T> strip(launch.all, front, launch.first, launch.transposed);
  const Dots<T> dots(strip, launch.is_forward);
  for (int j = launch.share() * columns_at_once + warp() / group; j < dots.a.columns;
       j += launch.shares * columns_at_once) {
    T dot = sum_over_warp(dots.part(j, threadIdx.x % (group * warp_size), group * warp_size));
    if constexpr (group > 1) {
      __syncthreads();
      sums[warp()] = dot;
      __syncthreads();
      dot = sum_over_warp(lane() < group ? sums[lane()] : 0);
    }
    if (threadIdx.x % (group * warp_size) == 0) dots.store(j, dot);
  }
}

/// A block takes 32 rows at a time, and its warps share the columns.
template <class T>
__global__ __launch_bounds__(1024) void solve_by_rows(const SolveLaunch<T> launch) {
  __shared__ T sums[warp_size][warp_size];
  const Front front = launch.front();
  if (front.pivots <= launch.first) return;
  const SolveStrip<T> strip(launch.all, front, launch.first, launch.transposed);
  const Rows<T> rows(strip, launch.is_forward);
  const int warps = blockDim.x / warp_size;
  for (int top = launch.share() * warp_size; top < rows.a.rows; top += launch.shares * warp_size) {
    const bool has_row = top + lane() < rows.a.rows;
    T sum = has_row ? rows.part(top + lane(), warp(), warps) : 0;
    __syncthreads();
    sums[warp()][lane()] = sum;
    __syncthreads();
    if (warp() > 0 || !has_row) continue;
    for (int k = 1; k < warps; ++k) sum += sums[k][lane()];
    rows.store(top + lane(), sum);
  }
}

template <class T>
void solve_strips(Stream stream, SolveLaunch<T> launch, const FrontBatch& batch) {
  const auto run = [&](auto kernel, int parts, int threads) {
    launch.shares = std::clamp(wanted_threads / threads / batch.count, 1, parts);
    kernel<<<batch.count * launch.shares, threads, 0, native(stream)>>>(launch);
  };
  const int width = std::min(launch.all.strips.width, batch.most_pivots - launch.first);
  const int height = batch.largest_order - launch.first;
  const bool has_few_long_columns = !launch.is_forward && height > 2048 && Size{batch.count} * width < 8192;
  has_few_long_columns ? run(solve_by_dots<T, 8>, width, 8 * warp_size)
                       : run(solve_by_dots<T, 1>, ceil_div(width, 8), 8 * warp_size);
  const int tiles = ceil_div(launch.is_forward ? height : width, warp_size);
  const int columns_a_warp = Size{batch.count} * tiles < 1024 ? 16 : 64;
  run(solve_by_rows<T>, tiles, std::clamp(width / columns_a_warp, 4, 32) * warp_size);
}

}  // namespace

template <class T>
void solve_fronts(Stream stream, const Fronts<T>& all, const FrontBatch& batch, bool transposed, bool is_forward) {
  SolveLaunch<T> launch{all, batch.first, transposed, is_forward};
  if (batch.most_pivots <= narrow_front) {
    const int threads = batch.count > 8192 ? 64 : batch.count > 4096 ? 128 : batch.count > 512 ? 256 : 1024;
    solve_narrow_fronts<<<batch.count, threads, 0, native(stream)>>>(launch);
  } else {
    gather_fronts<<<batch.count, 1024, 0, native(stream)>>>(launch);
    const int last = all.strips.start_of(batch.most_pivots - 1);
    for (int done = 0; done <= last; done += all.strips.width) {
      launch.first = is_forward ? done : last - done;
      solve_strips(stream, launch, batch);
    }
  }
  check_launch("a triangular solve");
}

template void solve_fronts(Stream, const Fronts<Scalar32>&, const FrontBatch&, bool, bool);
template void solve_fronts(Stream, const Fronts<Scalar>&, const FrontBatch&, bool, bool);

}  // namespace mxp::cuda
