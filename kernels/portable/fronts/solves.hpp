// The parts of a triangular solve, each for all the fronts of a batch. SolveStrip gives their formulas.
#pragma once

#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

/// A team for each front.
template <class T>
struct GatherVectors {
  Fronts<T> all;
  int first_front;
  bool is_forward;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Front front = all.fronts[first_front + team.league_rank()];
    T* const own = all.vectors + front.rows;
    const auto for_each_row = [&](int first, int last, const auto& visit) {
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, first, last), visit);
    };
    if (!is_forward) {
      const T* const parents = front.parent < 0 ? nullptr : all.vectors + all.fronts[front.parent].rows;
      return for_each_row(front.pivots, front.order, [&](int i) { own[i] = parents[all.in_parent[front.rows + i]]; });
    }
    for_each_row(0, front.order, [&](int i) { own[i] = i < front.pivots ? all.solved[front.first + i] : 0; });
    for (int k = 0; k < front.children; ++k) {
      const Front& child = all.fronts[all.children[front.first_child + k]];
      const Size rows = child.rows;
      team.team_barrier();
      for_each_row(child.pivots, child.order, [&](int i) { own[all.in_parent[rows + i]] += all.vectors[rows + i]; });
    }
  }
};

/// The sum of a[k a_step] x[k x_step] for k below the count. Loads are batched, so that several are in flight.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T sum_of_products(const T* a, Size a_step, const T* x, int x_step, int count,
                                              bool conjugates = false) {
  constexpr int batch = 8;
  T sum = 0;
  for (int first = 0; first < count; first += batch) {
    T entries[batch], weights[batch];
    for (int k = 0; k < batch; ++k) {
      entries[k] = first + k < count ? a[(first + k) * a_step] : 0;
      weights[k] = first + k < count ? x[(first + k) * x_step] : 0;
    }
    for (int k = 0; k < batch; ++k) sum += conjugate_if(conjugates, entries[k]) * weights[k];
  }
  return sum;
}

/// The products with a transpose, which give y. A warp takes a column.
template <class T>
struct SolveByDots {
  static constexpr int warps = on_gpu ? 4 : 1;

  Fronts<T> all;
  Sharing sharing;
  int first;
  bool transposed;
  bool is_forward;
  int lanes = warp_size();

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int worker = team.league_rank() * warps + team.team_rank();
    if (worker >= sharing.workers()) return;
    const Front& front = all.fronts[sharing.front_of(worker)];
    if (front.pivots <= first) return;
    const SolveStrip<T> strip(all, front, first, transposed);
    const MatrixView<const T> a = is_forward ? strip.lower_inverse : strip.upper;
    const T* const x = is_forward ? strip.top : strip.below;
    for (int j = sharing.share_of(worker); j < a.columns; j += sharing.shares) {
      const int rows = is_forward ? Kokkos::min(round_up(j + 1, pivot_block), static_cast<int>(a.rows)) : a.rows;
      T dot = 0;
      Kokkos::parallel_reduce(
          Kokkos::ThreadVectorRange(team, lanes),
          [&](int i, T& sum) {
            sum += sum_of_products(a.data + i + j * a.column_stride, lanes, x + i, lanes, ceil_div(rows - i, lanes),
                                   strip.conjugates);
          },
          dot);
      if (strip.signs) dot *= strip.signs[j];
      Kokkos::single(Kokkos::PerThread(team), [&] { strip.y[j] = is_forward ? dot : strip.y[j] - dot; });
    }
  }
};

/// The products with y. A team takes 32 rows, and its warps share the columns.
template <class T>
struct SolveByColumns {
  static constexpr int most_warps = 16;
  using Sums = T[most_warps][pivot_block];

  Fronts<T> all;
  Sharing sharing;
  int first;
  bool transposed;
  bool is_forward;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Front& front = all.fronts[sharing.front_of(team.league_rank())];
    if (front.pivots <= first) return;
    Sums& sums = scratch_of<Sums>(team);
    const SolveStrip<T> strip(all, front, first, transposed);
    const MatrixView<const T> a = is_forward ? strip.lower : strip.upper_inverse;
    const int warp = team.team_rank(), warps = team.team_size();
    for (int top = sharing.share_of(team.league_rank()) * pivot_block; top < a.rows;
         top += sharing.shares * pivot_block) {
      const auto rows = Kokkos::ThreadVectorRange(team, Kokkos::min(int{pivot_block}, static_cast<int>(a.rows) - top));
      const int left = (is_forward ? 0 : top) + warp, count = ceil_div(static_cast<int>(a.columns) - left, warps);
      Kokkos::parallel_for(rows, [&](int i) {
        sums[warp][i] = sum_of_products(a.data + top + i + left * a.column_stride, warps * a.column_stride,
                                        strip.y + left, warps, count);
      });
      team.team_barrier();
      if (warp == 0) {
        Kokkos::parallel_for(rows, [&](int i) {
          T sum = 0;
          for (int k = 0; k < warps; ++k) sum += sums[k][i];
          is_forward ? strip.below[top + i] -= sum : strip.top[top + i] = sum;
        });
      }
      team.team_barrier();
    }
  }
};

}  // namespace mxp::portable
