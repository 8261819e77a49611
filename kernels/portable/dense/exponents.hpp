// Vectors under scales that are given as exponents of two, handled so that nothing overflows or underflows on the way.
#pragma once

#include "api/pieces.hpp"
#include "formats/bits.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {

/// The e for which the largest part of the finite 2^(exponents_i - e) v_i is in [1/2, 1), or `of_zeros`.
KOKKOS_INLINE_FUNCTION int norm_exponent(const Team& team, const Scalar* v, const std::int32_t* exponents, Size size,
                                         int of_zeros = 0) {
  int largest = PieceKernels::no_exponent;
  stream_through(
      team, 0, size, [&](Size i) { return load_whole(v + i); },
      [&](Size i, Scalar entry) {
        if (entry != 0 && is_finite(entry))
          largest = Kokkos::max(largest, ilogb(largest_part(entry)) + 1 + exponents[i]);
      });
  team.team_reduce(Kokkos::Max<int>(largest));
  return largest == PieceKernels::no_exponent ? of_zeros : largest;
}

/// Calls use(i, x) for this thread's share of [first, last), where x is 2^(exponents_i + exponent) v_i rounded to T.
template <class T, class Use>
KOKKOS_FORCEINLINE_FUNCTION void scale_and_round(const Team& team, const Scalar* v, const std::int32_t* exponents,
                                                 int exponent, Size first, Size last, const Use& use) {
  if (exponent > 512) {  // 2^exponents_i v_i may underflow
    return stream_through(
        team, first, last, [&](Size i) { return static_cast<T>(times_two_to(v[i], exponents[i] + exponent)); }, use);
  }
  const double scale = two_to<double>(exponent);
  stream_through(
      team, first, last,
      [&](Size i) { return static_cast<T>(load_whole(v + i) * two_to<double>(exponents[i]) * scale); }, use);
}

}  // namespace mxp::portable
