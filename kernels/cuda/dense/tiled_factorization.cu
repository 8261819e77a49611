// LU without pivoting, or Cholesky, of a large block in one launch, with the inverses of its factors' diagonal blocks.
//
// A thread block finishes one tile at a time. It subtracts the products of earlier tiles as they become ready, and then
// factors the tile or solves with a diagonal one. Tiles are claimed in the order of the elimination, so none waits for
// one that has not started.
//
// U and L^T are the two sides, and obey one formula. With S for either side and T for the other, and A transposed if S
// is L^T,
//
//     S_st = T_ss^-T (A_st - sum of T_ks^T S_kt over k < s)     for t > s
//
// The identity in place of A gives the tiles of T^-T, for t <= s. Cholesky has one side, and T is its conjugate.
#include "api/buffer.hpp"
#include "cuda/check.hpp"
#include "cuda/dense/kernels.hpp"
#include "cuda/dense/tile.cuh"

namespace mxp::cuda {
namespace {

using tile::order;
using tile::Share;
using View = MatrixView<Scalar32>;

/// A cache line serves one reader at a time, so each counter has its own.
constexpr int counter_stride = 32;

struct Plan {
  View sides[2];     ///< above the diagonal; the first is the block itself
  View inverses[2];  ///< of L and of U^T, one diagonal block below the other
  int tiles;         ///< along the block
  int inverted_tiles;
  int side_count;
  int* counters;  ///< of claims, of finished diagonal tiles, and of the finished tiles in each column of each side
  float largest_multiplier;
  std::int32_t* has_failed;

  __device__ int* claims() const { return counters; }
  __device__ int* diagonals() const { return counters + counter_stride; }
  __device__ int* finished(int side, int column) const {
    return counters + (2 + side % side_count * tiles + column) * counter_stride;
  }

  MXP_INLINE int inverse_tiles(int step) const { return inverted_tiles > 0 ? step % inverted_tiles + 1 : 0; }
  MXP_INLINE int tasks(int step) const { return 1 + side_count * (tiles - 1 - step + inverse_tiles(step)); }
};

struct Task {
  int side, row, column;
  bool is_diagonal;

  __device__ bool is_of_inverse() const { return !is_diagonal && column <= row; }
  __device__ bool is_urgent() const { return is_diagonal || column == row + 1; }
};

/// In each step the diagonal tile comes first, and then those that the next step needs soonest.
__device__ Task claim(const Plan& plan) {
  __shared__ int claimed;
  __syncthreads();
  if (threadIdx.x == 0) claimed = atomicAdd(plan.claims(), 1);
  __syncthreads();
  int step = 0, index = claimed;
  while (step < plan.tiles && index >= plan.tasks(step)) index -= plan.tasks(step++);
  if (index-- == 0) return {0, step, step, true};
  const int place = index / plan.side_count, beside = plan.tiles - 1 - step;
  return {index % plan.side_count, step, place < beside ? step + 1 + place : step - (place - beside), false};
}

/// Waits until both counters exceed `count`, and gives the smaller one. A block that is not in the way of the next
/// diagonal tile polls slowly.
__device__ int await(const int* first, const int* second, int count, bool is_urgent) {
  __shared__ int reached;
  __syncthreads();
  if (warp() == 0) {
    int value;
    wait_until([&] {
      asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(lane() % 2 ? first : second) : "memory");
      if (value <= count && !is_urgent) __nanosleep(300);
      return value > count;
    });
    value = min(value, shuffle_xor(value, 1));
    if (lane() == 0) reached = value;
  }
  __syncthreads();
  return reached;
}

__device__ void announce(int* counter, int count) {
  __syncthreads();
  if (threadIdx.x == 0) asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(counter), "r"(count) : "memory");
}

__device__ View tile_of(const View& matrix, int row, int column) {
  return {matrix.data + (row * matrix.row_stride + column) * order, order, order, matrix.row_stride, 1};
}

__device__ View result_of(const Plan& plan, const Task& task, int row) {
  return task.is_of_inverse() ? tile_of(plan.inverses[task.side], row, task.column % plan.inverted_tiles)
                              : tile_of(plan.sides[task.side], row, task.column);
}

__device__ __forceinline__ void subtract_earlier_steps(const Plan& plan, const Task& task, tile::Shared& shared,
                                                       Share& own) {
  constexpr int slices = order / tile::slice_rows;
  const int first = task.is_of_inverse() ? task.column : 0;
  int ready = first;
  tile::Slices next;
  const auto fetch = [&](int slice) {
    const int k = slice / slices;
    next.fetch(tile_of(plan.sides[1 - task.side], k, task.row), result_of(plan, task, k), slice % slices);
  };
  for (int slice = first * slices; slice < task.row * slices; ++slice) {
    if (slice == ready * slices) {
      ready = await(plan.finished(1 - task.side, task.row), plan.finished(task.side, task.column), ready,
                    task.is_urgent() && ready + 1 == task.row);
      fetch(slice);
    }
    next.stage(shared);
    if (slice + 1 < min(ready, task.row) * slices) fetch(slice + 1);
    own.subtract_product(shared);
  }
}

template <bool IsDefinite>
__device__ __forceinline__ void finish_diagonal(const Plan& plan, const Task& task, tile::Shared& shared, Share& own) {
  const View block = tile_of(plan.sides[0], task.row, task.row);
  bool holds = own.eliminate<IsDefinite>(shared);
  Share other = own;
  other.for_each([&](Scalar32& entry, int i, int j) { entry = IsDefinite ? conjugate(entry) : i == j ? 1 : entry; });
  other.store<!IsDefinite>(tile_of(plan.sides[1], task.row, task.row));
  if (!IsDefinite) own.store<false>(block);
  announce(plan.diagonals(), task.row + 1);

  own.for_each([&](Scalar32 entry, int i, int j) {
    holds &= IsDefinite || i <= j || largest_part(entry) <= plan.largest_multiplier;
    if (!IsDefinite || i > j) return;
    block.data[j * block.row_stride + i] = conjugate(entry);
    block.data[i * block.row_stride + j] = entry;
  });
  if (!holds) *plan.has_failed = 1;
}

template <bool IsDefinite>
__device__ __forceinline__ void finish_tile(const Plan& plan, const Task& task, tile::Shared& shared) {
  const View mirror = tile_of(plan.sides[0], task.column, task.row), result = result_of(plan, task, task.row);
  Share own;
  if (task.is_of_inverse()) {
    own.for_each([&](Scalar32& entry, int i, int j) { entry = task.row == task.column && i == j; });
  } else {
    task.side == 0 ? own.load<false>(result) : own.load<true>(mirror);
  }
  subtract_earlier_steps(plan, task, shared, own);
  if (task.is_diagonal) return finish_diagonal<IsDefinite>(plan, task, shared, own);

  await(plan.diagonals(), plan.diagonals(), task.row, task.is_urgent());
  own.solve(tile_of(plan.sides[1 - task.side], task.row, task.row), shared);
  own.store<false>(result);
  if (IsDefinite && !task.is_of_inverse()) {
    own.for_each([](Scalar32& entry, int, int) { entry = conjugate(entry); });
    own.store<false>(tile_of(plan.sides[1], task.row, task.column));
  }
  announce(plan.finished(task.side, task.column), task.row + 1);

  // No other tile waits for the rest.
  if (task.row == task.column) {
    own.for_each([](Scalar32& entry, int, int) { entry = 0; });
    for (int column = task.row % plan.inverted_tiles + 1; column < plan.inverted_tiles; ++column)
      own.store<false>(tile_of(plan.inverses[task.side], task.row, column));
  } else if (!task.is_of_inverse() && (IsDefinite || task.side == 1)) {
    own.store<true>(mirror);
    own.for_each([&](Scalar32 entry, int, int) {
      if (!IsDefinite && !(largest_part(entry) <= plan.largest_multiplier)) *plan.has_failed = 1;
    });
  }
}

template <bool IsDefinite>
__global__ void __launch_bounds__(tile::threads, 1) factor_tiles(const __grid_constant__ Plan plan) {
  __shared__ tile::Shared shared;
  for (Task task = claim(plan); task.row < plan.tiles; task = claim(plan)) finish_tile<IsDefinite>(plan, task, shared);
}

}  // namespace

void factor_and_invert(Runtime& runtime, int multiprocessors, const UnpivotedBlock& block) {
  const Size n = block.entries.rows, width = block.inverted_width;
  const int tiles = static_cast<int>(n / order), side_count = block.is_definite ? 1 : 2;
  const Buffer<Scalar32> second_side(runtime, n * n, "transposed factor of a diagonal block");
  Buffer<int> counters(runtime, (2 + side_count * tiles) * counter_stride, "progress in a diagonal block");
  counters.zero();
  const Plan plan{{block.entries, {second_side.data(), n, n, n, 1}},
                  {{block.inverses_of_lower, n, width, width, 1}, {block.inverses_of_upper, n, width, width, 1}},
                  tiles,
                  static_cast<int>(width / order),
                  side_count,
                  counters.data(),
                  block.largest_multiplier,
                  block.has_failed};
  // A second block on a multiprocessor would slow the diagonal tiles, for which all others wait.
  (block.is_definite ? factor_tiles<true>
                     : factor_tiles<false>)<<<multiprocessors, tile::threads, 0, native(runtime.stream())>>>(plan);
  check_launch("factoring a diagonal block");
}

}  // namespace mxp::cuda
