// Sums over all teams of one launch, which are the same on every run.
#pragma once

#include "portable/execution.hpp"

namespace mxp::portable {

template <int count>
struct Sums {
  Scalar of[count] = {};

  KOKKOS_FORCEINLINE_FUNCTION Sums& operator+=(const Sums& other) {
    for (int k = 0; k < count; ++k) of[k] += other.of[k];
    return *this;
  }
};

}  // namespace mxp::portable

template <int count>
struct Kokkos::reduction_identity<mxp::portable::Sums<count>> {
  KOKKOS_FORCEINLINE_FUNCTION static mxp::portable::Sums<count> sum() { return {}; }
};

namespace mxp::portable {

/// Where teams leave their sums for the last one to finish. Kokkos's own reductions will not do in a recording, since
/// a later, larger one may move their scratch memory.
struct ReductionWorkspace {
  /// The most sums that a kernel may keep at once.
  static constexpr int width = 128;

  Scalar* shares;  ///< `width` for each team
  Scalar* totals;  ///< `width`
  int* arrivals;

  template <int count>
  KOKKOS_FUNCTION void enter(const Team& team, int slot, const Sums<count>& sums) const {
    Kokkos::single(Kokkos::PerTeam(team), [&] {
      for (int k = 0; k < count; ++k) shares[(slot + k) * team.league_size() + team.league_rank()] = sums.of[k];
    });
  }

  /// True for the team that arrives last, which can then read every entry.
  KOKKOS_FUNCTION bool arrive(const Team& team) const {
    int is_last = 0;
    Kokkos::single(
        Kokkos::PerTeam(team),
        [&](int& last) {
          Kokkos::memory_fence();
          last = Kokkos::atomic_fetch_add(arrivals, 1) == team.league_size() - 1;
          if (last) *arrivals = 0;
          Kokkos::memory_fence();
        },
        is_last);
    return is_last;
  }

  template <int count>
  KOKKOS_FUNCTION Sums<count> total(const Team& team, int slot) const {
    const volatile Real* parts = parts_at(shares);
    Sums<count> sums;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, team.league_size()),
        [&](int other, Sums<count>& sum) {
          for (int k = 0; k < count; ++k) {
            const volatile Real* share = parts + scalar_parts * ((slot + k) * team.league_size() + other);
            sum.of[k] += from_parts<Scalar>(share[0], has_complex_scalars ? share[1] : 0);
          }
        },
        sums);
    return sums;
  }
};

}  // namespace mxp::portable
