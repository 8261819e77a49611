// Counter-based random numbers: any rank or device can make any of them, in any order.
#pragma once

#include <cmath>
#include <cstdint>

#include "formats/host_device.hpp"
#include "formats/scalar.hpp"

namespace mxp::problems {

/// One sequence of independent numbers, indexed by a counter.
class Random {
 public:
  enum Purpose : std::uint64_t { entries, scales, signs, solution };

  MXP_INLINE Random(std::uint64_t seed, Purpose purpose) : key_(mix(mix(seed + 1) + purpose)) {}

  /// Uniform in (0, 1).
  MXP_INLINE double uniform(std::int64_t counter) const {
    const std::uint64_t bits = mix(key_ + 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(counter));
    return (static_cast<double>(static_cast<std::int64_t>(bits >> 12)) + 0.5) * 0x1p-52;
  }

  /// Standard normal, by the Box-Muller transform.
  MXP_INLINE double normal(std::int64_t counter) const {
    return std::sqrt(-2 * std::log(uniform(2 * counter))) * std::cos(2 * M_PI * uniform(2 * counter + 1));
  }

  /// A scalar whose parts are independent. Its real part is the same for real and for complex scalars.
  MXP_INLINE Scalar normal_scalar(std::int64_t counter) const {
    return from_parts<Scalar>(normal(counter), has_complex_scalars ? normal(~counter) : 0);
  }

  /// Likewise, with parts that are uniform in (-1/2, 1/2).
  MXP_INLINE Scalar centered_scalar(std::int64_t counter) const {
    return from_parts<Scalar>(uniform(counter) - 0.5, uniform(~counter) - 0.5);
  }

 private:
  /// SplitMix64's output function.
  static MXP_INLINE std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t key_;
};

}  // namespace mxp::problems
