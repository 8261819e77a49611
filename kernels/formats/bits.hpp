// Exact operations on the bits of FP32 and FP64 numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "formats/host_device.hpp"
#include "formats/scalar.hpp"

namespace mxp {

template <class To, class From>
MXP_INLINE To reinterpret_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

MXP_INLINE std::uint32_t bits_of(float x) { return reinterpret_bits<std::uint32_t>(x); }
MXP_INLINE std::uint64_t bits_of(double x) { return reinterpret_bits<std::uint64_t>(x); }
MXP_INLINE float float_from_bits(std::uint32_t bits) { return reinterpret_bits<float>(bits); }

inline constexpr std::uint32_t fp32_sign = 0x80000000;
inline constexpr std::uint32_t fp32_infinity = 0x7f800000;
inline constexpr std::uint32_t fp32_nan = 0x7fc00000;

MXP_INLINE bool is_finite(float x) { return (bits_of(x) & ~fp32_sign) < fp32_infinity; }
MXP_INLINE bool is_finite(double x) { return (bits_of(x) >> 52 & 0x7ff) != 0x7ff; }

template <class Part>
MXP_INLINE bool is_finite(const Complex<Part>& z) {
  return is_finite(z.re) && is_finite(z.im);
}

/// In one instruction, and so with no promise about NaN.
template <class Float>
MXP_INLINE Float larger(Float x, Float y) {
#ifdef __CUDA_ARCH__
  return fmax(x, y);
#else
  return x > y ? x : y;
#endif
}

/// 2^exponent, for the exponent of a normal number.
template <class Float>
MXP_INLINE Float two_to(int exponent) {
  if constexpr (is_fp32<Float>) {
    return float_from_bits(static_cast<std::uint32_t>(exponent + 127) << 23);
  } else {
    return reinterpret_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
  }
}

/// x 2^exponent, for any exponent: it takes two steps, and stops at twice the range of the type.
template <class Float>
MXP_INLINE Float times_two_to(Float x, int exponent) {
  constexpr int reach = is_fp32<Float> ? 2 * 126 : 2 * 1022;
  const int clamped = exponent < -reach ? -reach : exponent > reach ? reach : exponent;
  const int half = clamped >> 1;
  return x * two_to<Float>(half) * two_to<Float>(clamped - half);
}

template <class Part>
MXP_INLINE Complex<Part> times_two_to(const Complex<Part>& z, int exponent) {
  return {times_two_to(z.re, exponent), times_two_to(z.im, exponent)};
}

/// Narrows towards zero and sets the last bit if anything was lost. Rounding the result to a shorter format gives what
/// rounding x directly would.
MXP_INLINE float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  const double lost = std::fabs(x) - std::fabs(static_cast<double>(nearest));  // NaN if x is not finite
  return float_from_bits((bits_of(nearest) - (lost < 0)) | (lost < 0 || lost > 0));
}
MXP_INLINE float round_to_odd(float x) { return x; }

}  // namespace mxp
