// Filling the fronts: the matrix's own entries, and the children's update matrices.
#pragma once

#include "api/fronts.hpp"
#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

/// An entry belongs to the front that eliminates the earlier of its row and its column.
template <class T>
struct PlaceEntries {
  Fronts<T> all;
  const std::int32_t* owners;
  CsrBlock a;
  Lines rows, columns;

  KOKKOS_FUNCTION void operator()(Size i) const {
    const int row = rows.positions[i];
    int found = 0;
    for (int k = a.pattern.row_offsets[i]; k < a.pattern.row_offsets[i + 1]; ++k) {
      const int j = a.pattern.column_indices[k], column = columns.positions[j];
      if (row < column && all.sides() == 1) continue;
      const int pivot = Kokkos::min(row, column), later = Kokkos::max(row, column);
      const Front& front = all.fronts[owners[pivot]];
      const std::int32_t* const positions = all.positions + front.rows;
      // In a matrix of blocks, the entry usually lies in the same row of the front as the one before, or in the next.
      if (found + 1 < front.order && positions[found + 1] == later) ++found;
      if (found >= front.order || positions[found] != later) found = first_at_least(positions, 0, front.order, later);
      all.panel(front, row < column).column(pivot - front.first)[found] =
          static_cast<T>(rows.scales[i] * a.values[k] * columns.scales[j]);
    }
  }
};

/// A warp owns a few columns of a front at a time, and adds the children in turn. So no two warps meet.
template <class T>
struct ExtendAdd {
  static constexpr int warps = on_gpu ? 4 : 1;
  static constexpr int in_flight = 4;  ///< loads of a lane

  Fronts<T> all;
  Sharing sharing;
  int columns_at_once;
  int lanes = warp_size();

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int worker = team.league_rank() * warps + team.team_rank();
    if (worker >= sharing.workers()) return;
    const Front front = all.fronts[sharing.front_of(worker)];
    const int parts = ceil_div(front.order, columns_at_once);
    for (int part = sharing.share_of(worker); part < parts * all.sides(); part += sharing.shares) {
      const int side = part >= parts, first = (part - side * parts) * columns_at_once;
      fill(team, front, side, first, Kokkos::min(first + columns_at_once, front.order));
    }
  }

  KOKKOS_INLINE_FUNCTION void fill(const Team& team, const Front& front, int side, int first, int last) const {
    const Trapezoid<T> panel = all.panel(front, side), update = all.update(front, side);
    for (int j = Kokkos::max(first - front.pivots, 0); j < last - front.pivots; ++j) {
      T* const column = update.column(j);
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, j, update.rows), [&](int i) { column[i] = 0; });
    }
    for (int k = 0; k < front.children; ++k) {
      const Front& child = all.fronts[all.children[front.first_child + k]];
      const Trapezoid<T> from = all.update(child, side);
      const std::int32_t* const places = all.in_parent + child.rows + child.pivots;
      for (int j = first_at_least(places, 0, from.rows, first); j < from.rows && places[j] < last; ++j) {
        const int place = places[j];
        T* const to = place < front.pivots ? panel.column(place) : update.column(place - front.pivots) - front.pivots;
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, lanes),
                             [&](int lane) { add(from.column(j), places, j + lane, from.rows, to); });
      }
    }
  }

  KOKKOS_INLINE_FUNCTION void add(const T* from, const std::int32_t* places, int i, int last, T* to) const {
    const int step = on_gpu ? lanes : 1;
    for (; i + (in_flight - 1) * step < last; i += in_flight * step) {
      int at[in_flight];
      T sums[in_flight];
      for (int k = 0; k < in_flight; ++k) at[k] = places[i + k * step];
      for (int k = 0; k < in_flight; ++k) sums[k] = to[at[k]] + from[i + k * step];
      for (int k = 0; k < in_flight; ++k) to[at[k]] = sums[k];
    }
    for (; i < last; i += step) to[places[i]] += from[i];
  }
};

}  // namespace mxp::portable
