// How the fronts of a batch are shared out. Each gets the same number of workers, which take its parts in turn.
#pragma once

#include "api/front_layout.hpp"
#include "portable/execution.hpp"

namespace mxp::portable {

struct Sharing {
  /// `parts` is the most that a front has. `wanted` is the number of workers that keeps a GPU busy despite uneven
  /// fronts.
  Sharing(Stream stream, const FrontBatch& batch, Size parts, Size wanted) : first(batch.first), count(batch.count) {
    const int threads = on_gpu ? 0 : space(stream).concurrency();
    if (!on_gpu) wanted = threads == 1 ? 1 : 8 * threads;
    shares = static_cast<int>(std::max<Size>(std::min(parts, ceil_div(wanted, count)), 1));
  }

  KOKKOS_INLINE_FUNCTION int workers() const { return count * shares; }
  KOKKOS_INLINE_FUNCTION int front_of(int worker) const { return first + worker / shares; }
  KOKKOS_INLINE_FUNCTION int share_of(int worker) const { return worker % shares; }

  int first;
  int count;
  int shares;
};

/// Teams of so many threads on a GPU, each with a warp's lanes, and of one thread with one lane on a CPU.
inline auto teams_of_warps(Stream stream, int teams, int threads, std::size_t scratch_bytes = 0) {
  TeamPolicy policy(space(stream), teams, on_gpu ? threads : 1, warp_size());
  if (scratch_bytes > 0) policy.set_scratch_size(0, Kokkos::PerTeam(scratch_bytes + 16));
  return recordable(policy);
}

template <class Memory>
KOKKOS_INLINE_FUNCTION Memory& scratch_of(const Team& team) {
  return *static_cast<Memory*>(team.team_shmem().get_shmem_aligned(sizeof(Memory), 16));
}

/// The first index from `first` to `last` - 1 of an ascending list whose entry is at least the value, or else `last`.
KOKKOS_INLINE_FUNCTION int first_at_least(const std::int32_t* list, int first, int last, int value) {
  while (first < last) {
    const int middle = first + (last - first) / 2;
    list[middle] < value ? first = middle + 1 : last = middle;
  }
  return first;
}

}  // namespace mxp::portable
