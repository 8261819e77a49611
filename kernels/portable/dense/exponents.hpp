// The size of a scaled vector, found without forming it, so that nothing overflows or underflows.
#pragma once

#include "api/pieces.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {

/// The e for which the largest of the finite 2^(exponents_i - e) |v_i| is in [1/2, 1), or `of_zeros`.
KOKKOS_INLINE_FUNCTION int norm_exponent(const Team& team, const double* v, const std::int32_t* exponents, Size size,
                                         int of_zeros = 0) {
  int largest = PieceKernels::no_exponent;
  stream_through(
      team, 0, size, [&](Size i) { return v[i]; },
      [&](Size i, double entry) {
        if (entry != 0 && Kokkos::isfinite(entry)) largest = Kokkos::max(largest, ilogb(entry) + 1 + exponents[i]);
      });
  team.team_reduce(Kokkos::Max<int>(largest));
  return largest == PieceKernels::no_exponent ? of_zeros : largest;
}

}  // namespace mxp::portable
