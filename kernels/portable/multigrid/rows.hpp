// Walking compressed rows, and building them in two passes: one that counts and one that fills.
#pragma once

#include <algorithm>
#include <bit>

#include "api/multigrid.hpp"
#include "formats/integers.hpp"
#include "portable/execution.hpp"

namespace mxp::portable {

using Index = std::int32_t;

/// Enough vector lanes for rows of the average length. Too few rows to fill a GPU take as long as the longest, so they
/// get all lanes.
inline int lanes_for(Size entries, Size rows) {
  constexpr Size few_rows = 30'000;
  if (rows < few_rows) return warp_size();
  return on_gpu ? static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<Size>(entries / (rows + 1), 2, warp_size())))
                : 1;
}

template <class Visit>
struct ShareOfRows {
  Index rows, share;
  Visit visit;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Index first = team.league_rank() * share;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, first, Kokkos::min(first + share, rows)),
                         [&](Index row) { visit(team, row); });
  }
};

/// Calls visit(team, row) on one thread for each row, with that thread's vector lanes.
template <class Visit>
void for_rows(const char* label, Stream stream, Index rows, int lanes, const Visit& visit) {
  const int team_size = on_gpu ? 128 / lanes : 1, share = on_gpu ? team_size : 1024;
  Kokkos::parallel_for(label, TeamPolicy(space(stream), ceil_div(rows, share), team_size, lanes),
                       ShareOfRows<Visit>{rows, share, visit});
}

/// A matrix with zeros in row_offsets, where the caller then stores the rows' lengths.
inline OwnedCsr start_rows(Runtime& runtime, Index rows, Index columns) {
  OwnedCsr matrix{rows, columns, Buffer<Index>(runtime, Size{rows} + 1, "row offsets")};
  matrix.row_offsets.zero();
  return matrix;
}

struct Accumulate {
  using value_type = Size;

  Index* counts;

  KOKKOS_FUNCTION void operator()(Size i, Size& sum, bool is_final) const {
    const Index count = counts[i];
    if (is_final) counts[i] = static_cast<Index>(sum);
    sum += count;
  }
};

/// Replaces each count by the sum of those before it, and returns the total.
inline Size accumulate(Stream stream, Size size, Index* counts) {
  Size total = 0;
  Kokkos::parallel_scan("accumulate", range(stream, size), Accumulate{counts}, total);
  return total;
}

/// Turns the lengths into offsets, and allocates the columns. False, with nothing allocated, if they are too many.
inline bool lay_out_rows(Runtime& runtime, OwnedCsr& matrix, Size most_entries = unlimited) {
  const Size entries = accumulate(runtime.stream(), Size{matrix.rows} + 1, matrix.row_offsets.data());
  if (entries > most_entries) return false;
  require_countable(entries);
  matrix.column_indices = Buffer<Index>(runtime, entries, "column indices");
  return true;
}

KOKKOS_INLINE_FUNCTION Index length_of_row(const CsrPattern& a, Size row) {
  return a.row_offsets[row + 1] - a.row_offsets[row];
}

/// The last place from `first` on, among `count` ascending items, whose item is at most `wanted`; or else `first`.
/// Every search among so many items takes the same steps.
KOKKOS_INLINE_FUNCTION Index last_at_most(const Index* items, Index first, Index count, Size wanted) {
  for (; count > 1; count -= count / 2) first += items[first + count / 2] <= wanted ? count / 2 : 0;
  return first;
}

/// The position of an entry, or -1.
KOKKOS_INLINE_FUNCTION Index find_entry(const CsrPattern& a, Size row, Index column) {
  const Index length = length_of_row(a, row), k = last_at_most(a.column_indices, a.row_offsets[row], length, column);
  return length > 0 && a.column_indices[k] == column ? k : -1;
}

/// Calls visit(row, position) for each entry. A GPU gives each entry a thread, so long rows delay nothing.
template <class Visit>
struct VisitEntries {
  CsrPattern a;
  Visit visit;

  KOKKOS_FUNCTION void operator()(Size item) const {
    const auto index = static_cast<Index>(item);
    if constexpr (on_gpu) {
      visit(last_at_most(a.row_offsets, 0, a.rows, index), index);
    } else {
      for (Index k = a.row_offsets[index]; k < a.row_offsets[index + 1]; ++k) visit(index, k);
    }
  }
};

template <class Visit>
void for_entries(const char* label, Stream stream, const CsrPattern& a, const Visit& visit) {
  if (a.entries == 0) return;
  Kokkos::parallel_for(label, range(stream, on_gpu ? a.entries : a.rows), VisitEntries<Visit>{a, visit});
}

inline bool has_one_thread() { return !on_gpu && Space().concurrency() == 1; }

/// Returns the old value. A lone thread is spared the atomic instruction, which would cost it several times as much.
KOKKOS_INLINE_FUNCTION Index count_up(Index* counter, bool is_alone) {
  return is_alone ? (*counter)++ : Kokkos::atomic_fetch_add(counter, 1);
}

/// Inserts an item into an ascending list, unless it is there. False if that would pass the capacity.
KOKKOS_INLINE_FUNCTION bool insert_sorted(Index* items, int& count, int capacity, Index item) {
  int place = 0;
  for (int k = 0; k < count; ++k) place += items[k] < item;
  if (place < count && items[place] == item) return true;
  if (count == capacity) return false;
  for (int k = count++; k > place; --k) items[k] = items[k - 1];
  items[place] = item;
  return true;
}

/// A row needs no coarse level if its off-diagonal magnitudes sum to less than this share of its diagonal.
inline constexpr double dominance = 0.05;

KOKKOS_INLINE_FUNCTION double magnitude_of_row(const CsrBlock& a, Size row) {
  double sum = 0;
  if (a.pattern.entries == 0) return sum;
  for (Index k = a.pattern.row_offsets[row]; k < a.pattern.row_offsets[row + 1]; ++k) sum += abs(a.values[k]);
  return sum;
}

KOKKOS_INLINE_FUNCTION double magnitude_of_row(const DistributedCsr& a, Size row) {
  return magnitude_of_row(a.local, row) + magnitude_of_row(a.remote, row);
}

}  // namespace mxp::portable
