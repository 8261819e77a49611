// The elimination of portable/fronts/diagonal_block.hpp in the registers of one warp, with a row in each lane. Each
// step moves the columns one register to the left, so the loop over the steps needs no unrolling. The other warps clear
// the rest of the block's rows meanwhile.
#include "cuda/check.hpp"
#include "cuda/fronts/kernels.hpp"
#include "cuda/warp.cuh"
#include "formats/pivot.hpp"

namespace mxp::cuda {
namespace {

static_assert(pivot_block == warp_size);

/// The diagonal entry, if its row is open and it is not far smaller than the largest.
template <class T>
__device__ int choose_pivot_row(T entry, bool is_open, int t) {
  const int size = __float_as_int(static_cast<float>(abs(entry))) & -warp_size;
  const int largest = warp_max(is_open ? size | lane() : 0) % warp_size;
  const auto least = static_cast<RealOf<T>>(diagonal_pivot_threshold) * abs(shuffle(entry, largest));
  return shuffle(is_open && !(abs(entry) < least), t) ? t : largest;
}

template <class T, bool is_lu>
__device__ void eliminate_block(const Fronts<T>& all, const Front& front, int first, int order,
                                const StaticPivoting& rule, PivotReport* report) {
  const int i = lane();
  const Size stride = all.strips.stride(front.order, first);
  T *const lower = all.panel(front, 0).column(first) + first, *const upper =
                                                                  all.panel(front, is_lu).column(first) + first;
  T b[pivot_block], x[pivot_block], y[pivot_block];  // this lane has row i of B and X, and column i of Y
#pragma unroll
  for (int j = 0; j < pivot_block; ++j) {
    b[j] = i >= order || j >= order ? 0 : i >= j ? lower[i + j * stride] : conjugate_if(!is_lu, upper[j + i * stride]);
    x[j] = y[j] = i == j;
  }
  bool is_open = i < order;
  T own_pivot = 1;
#pragma unroll 1
  for (int t = 0; t < order; ++t) {
    const T b_t = b[0], x_t = x[0];
    const int row = is_lu ? choose_pivot_row(b_t, is_open, t) : t;
    const T found = shuffle(is_lu ? b_t : real_part(b_t), row);
    const T pivot =
        is_lu && abs(found) < static_cast<RealOf<T>>(rule.least) ? static_cast<RealOf<T>>(rule.replacement) : found;
    const T inverse = 1 / pivot;
    const RealOf<T> scale = 1 / sqrt(abs(pivot));
    if (i == t) own_pivot = found;
    is_open &= i != row;
#pragma unroll
    for (int j = 1; j < pivot_block; ++j) {
      const T weight = shuffle(b[j], row) * inverse;
      b[j - 1] = b[j] - weight * b_t;
      x[j - 1] = x[j] - weight * x_t;
    }
    if (i < order) lower[i + t * stride] = x_t * (scale * conjugate(sign_of(pivot)));
    if constexpr (is_lu) {
      const T weight = is_open ? b_t * inverse : 0;
      T y_t = 0;
#pragma unroll
      for (int k = 0; k < pivot_block; ++k) {
        const T of_pivot_row = shuffle(y[k], row);
        y[k] -= weight * of_pivot_row;
        if (k == i) y_t = of_pivot_row;
      }
      if (i < order) upper[i + t * stride] = y_t * scale;
    }
  }
  const bool is_replaced = is_lu && abs(own_pivot) < static_cast<RealOf<T>>(rule.least);
  if (!is_replaced && !is_usable_pivot(is_lu ? abs(own_pivot) : real_part(own_pivot))) report->broke_down = 1;
  if (is_replaced) atomicAdd(&report->replaced, 1);
  if (abs(own_pivot) <= static_cast<RealOf<T>>(rule.zero)) atomicAdd(&report->zeros, 1);
}

template <class T, bool is_lu>
__global__ __launch_bounds__(8 * warp_size) void invert_pivot_blocks(const Fronts<T> all, int first_front, int first,
                                                                     const StaticPivoting rule, PivotReport* report) {
  const Front front = all.fronts[first_front + blockIdx.x];
  const int order = min(pivot_block, front.pivots - first);
  if (warp() == 0) return eliminate_block<T, is_lu>(all, front, first, order, rule, report);
  const int top = all.strips.start_of(first), end = min(top + all.strips.width, front.pivots);
  const Size stride = all.strips.stride(front.order, first);
  for (int side = 0; side <= is_lu && lane() < order; ++side) {
    T* const row = all.panel(front, side).column(top) + first + lane();
    for (int j = top + warp() - 1; j < end; j += blockDim.x / warp_size - 1) {
      if (j < first || j >= first + order) row[(j - top) * stride] = 0;
    }
  }
}

}  // namespace

template <class T>
void invert_blocks(Stream stream, const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                   PivotReport* report) {
  const int warps = batch.most_pivots <= pivot_block ? 1 : batch.count > 256 ? 2 : 8;
  const auto kernel = all.method == FrontMethod::lu ? invert_pivot_blocks<T, true> : invert_pivot_blocks<T, false>;
  kernel<<<batch.count, warps * warp_size, 0, native(stream)>>>(all, batch.first, first, rule, report);
  check_launch("inverting diagonal blocks");
}

template void invert_blocks(Stream, const Fronts<Scalar32>&, const FrontBatch&, int, const StaticPivoting&,
                            PivotReport*);
template void invert_blocks(Stream, const Fronts<Scalar>&, const FrontBatch&, int, const StaticPivoting&, PivotReport*);

}  // namespace mxp::cuda
