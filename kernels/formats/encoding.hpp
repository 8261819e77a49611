// The encodings of single numbers. Each is described once, and its codec and limits follow from the description.
#pragma once

#include <cstdint>

namespace mxp {

enum class Element { fp64, fp32, tf32, fp16, bf16, e4m3, e5m2, e2m3, e3m2, e2m1, int8 };

enum class Specials {
  ieee,  ///< the top exponent holds the infinities and NaNs
  nan,   ///< the all-ones magnitude is NaN, and there is no infinity
  none,
};

constexpr double exact_power_of_two(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

/// A sign, an exponent and a fraction. Without exponent bits it is a two's complement number in (-2, 2).
struct Encoding {
  int exponent_bits;
  int fraction_bits;
  Specials specials;
  int bits;  ///< in memory

  constexpr bool is_fixed_point() const { return exponent_bits == 0; }
  constexpr int bias() const { return is_fixed_point() ? 1 : (1 << (exponent_bits - 1)) - 1; }
  constexpr int min_exponent() const { return 1 - bias(); }
  constexpr int max_exponent() const { return is_fixed_point() ? 0 : bias() + (specials != Specials::ieee); }

  constexpr double largest() const {
    const double steps_below_two = specials == Specials::nan ? 2 : 1;
    return (2 - steps_below_two * exact_power_of_two(-fraction_bits)) * exact_power_of_two(max_exponent());
  }
  constexpr double smallest_normal() const { return exact_power_of_two(min_exponent()); }
  constexpr double smallest_subnormal() const { return exact_power_of_two(min_exponent() - fraction_bits); }
  /// The largest relative error of rounding a number in the normal range.
  constexpr double unit_roundoff() const { return exact_power_of_two(-fraction_bits - 1); }
};

constexpr Encoding encoding_of(Element element) {
  switch (element) {
    case Element::fp64: return {11, 52, Specials::ieee, 64};
    case Element::fp32: return {8, 23, Specials::ieee, 32};
    case Element::tf32: return {8, 10, Specials::ieee, 32};
    case Element::fp16: return {5, 10, Specials::ieee, 16};
    case Element::bf16: return {8, 7, Specials::ieee, 16};
    case Element::e4m3: return {4, 3, Specials::nan, 8};
    case Element::e5m2: return {5, 2, Specials::ieee, 8};
    case Element::e2m3: return {2, 3, Specials::none, 6};
    case Element::e3m2: return {3, 2, Specials::none, 6};
    case Element::e2m1: return {2, 1, Specials::none, 4};
    case Element::int8: return {0, 6, Specials::none, 8};
  }
  return {};
}

}  // namespace mxp
