// The codecs against the definitions of their formats.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "formats/packing.hpp"
#include "products/boundaries.hpp"

namespace mxp::test {
namespace {

template <class Tag>
class Codec : public ::testing::Test {};

using Elements = ::testing::Types<ElementTag<Element::tf32>, ElementTag<Element::fp16>, ElementTag<Element::bf16>,
                                  ElementTag<Element::e4m3>, ElementTag<Element::e5m2>, ElementTag<Element::e2m3>,
                                  ElementTag<Element::e3m2>, ElementTag<Element::e2m1>, ElementTag<Element::int8>>;
TYPED_TEST_SUITE(Codec, Elements);

TYPED_TEST(Codec, RoundTripsEveryBitPattern) {
  using N = Number<TypeParam::element>;
  constexpr Encoding encoding = encoding_of(TypeParam::element);
  constexpr int unused = TypeParam::element == Element::tf32 ? 13 : 0;
  std::vector<double> positive;
  int nans = 0;
  for (std::uint32_t code = 0; code < 1U << (encoding.bits - unused); ++code) {
    const float x = N::from_bits(code << unused);
    if (std::isnan(x)) {
      ++nans;
      ASSERT_TRUE(std::isnan(static_cast<float>(N(x))));
      continue;
    }
    ASSERT_EQ(N(x).bits, code << unused);
    ASSERT_EQ(N(static_cast<double>(x)).bits, code << unused);
    if (!std::signbit(x) && std::isfinite(x)) positive.push_back(x);
  }
  EXPECT_EQ(positive, numbers_of(encoding));
  EXPECT_EQ(nans, encoding.specials == Specials::ieee  ? (2 << encoding.fraction_bits) - 2
                  : encoding.specials == Specials::nan ? 2
                                                       : 0);
}

TYPED_TEST(Codec, RoundsToNearestWithTiesToEven) {
  using N = Number<TypeParam::element>;
  const Encoding encoding = encoding_of(TypeParam::element);
  const std::vector<double> numbers = numbers_of(encoding);
  const auto nearest = [&](double x) {
    const auto above = std::lower_bound(numbers.begin() + 1, numbers.end() - 1, std::abs(x));
    const double tie = (above[-1] + above[0]) / 2;
    const bool goes_up = std::abs(x) == tie ? (above - numbers.begin()) % 2 == 0 : std::abs(x) > tie;
    return std::copysign(goes_up ? above[0] : above[-1], x);
  };
  for (const float x : boundaries_of<float>(encoding)) ASSERT_EQ(static_cast<float>(N(x)), nearest(x)) << x;
  // Going through FP32 would turn these neighbours into ties.
  for (const double x : boundaries_of<double>(encoding)) ASSERT_EQ(static_cast<float>(N(x)), nearest(x)) << x;
}

TYPED_TEST(Codec, SaturatesNumbersButNotInfinitiesOrNan) {
  using N = Number<TypeParam::element>;
  const Encoding encoding = encoding_of(TypeParam::element);
  EXPECT_EQ(static_cast<float>(N(std::numeric_limits<float>::max())), encoding.largest());
  EXPECT_EQ(static_cast<float>(N(-1e300)), encoding.is_fixed_point() ? -2 : -encoding.largest());
  EXPECT_EQ(static_cast<float>(N(1e-300)), 0);
  if (encoding.specials == Specials::none) return;
  EXPECT_TRUE(std::isnan(static_cast<float>(N(NAN))));
  EXPECT_TRUE(std::isnan(static_cast<float>(N(-std::nan("")))));
  for (const float x : {static_cast<float>(N(-HUGE_VALF)), static_cast<float>(N(-HUGE_VAL))}) {
    EXPECT_TRUE(encoding.specials == Specials::ieee ? x == -HUGE_VALF : std::isnan(x));
  }
}

TYPED_TEST(Codec, PacksBlocksWithoutGaps) {
  using N = Number<TypeParam::element>;
  using B = Block<TypeParam::element>;
  EXPECT_EQ(sizeof(B), 4 * N::width);
  std::mt19937 engine(1);
  std::uint32_t codes[block_length];
  for (std::uint32_t& code : codes) code = engine() >> (32 - N::width);
  const B block = B::of([&](int i) { return N::from_bits(codes[i]); });
  for (int i = 0; i < block_length; ++i) EXPECT_EQ(block[i].bits, codes[i]);
  for (int bit = 0; bit < block_length * N::width; ++bit) {
    ASSERT_EQ(block.words[bit / 32] >> bit % 32 & 1, codes[bit / N::width] >> bit % N::width & 1);
  }
}

TEST(Formats, HaveTheLimitsOfTheirStandards) {
  const auto expect = [](Element element, double largest, double smallest) {
    EXPECT_EQ(encoding_of(element).largest(), largest);
    EXPECT_EQ(encoding_of(element).smallest_subnormal(), smallest);
  };
  expect(Element::fp64, std::numeric_limits<double>::max(), std::numeric_limits<double>::denorm_min());
  expect(Element::fp32, std::numeric_limits<float>::max(), std::numeric_limits<float>::denorm_min());
  expect(Element::fp16, 65504, 0x1p-24);
  expect(Element::e4m3, 448, 0x1p-9);
  expect(Element::e5m2, 57344, 0x1p-16);
  expect(Element::e2m3, 7.5, 0.125);
  expect(Element::e3m2, 28, 0.0625);
  expect(Element::e2m1, 6, 0.5);
  expect(Element::int8, 127 / 64.0, 1 / 64.0);
}

TEST(Formats, AreFoundByTheirNames) {
  for (const Format format : all_formats) EXPECT_EQ(format_named(name_of(format)), format);
  EXPECT_FALSE(format_named("fp8"));
}

TEST(TwoTermFp16, KeepsTwentyTwoBits) {
  std::mt19937 engine(2);
  for (int trial = 0; trial < 100000; ++trial) {
    const float x = std::ldexp(std::uniform_real_distribution(1.0F, 1.99F)(engine), trial % 17 - 2);
    ASSERT_NEAR(static_cast<float>(Fp16x2(x)), x, unit_roundoff(Format::fp16x2) * x);
  }
  EXPECT_EQ(static_cast<float>(Fp16x2(HUGE_VALF)), HUGE_VALF);
  EXPECT_TRUE(std::isnan(static_cast<float>(Fp16x2(NAN))));
}

TEST(MxScale, RoundTripsEveryBitPattern) {
  for (int exponent = -127; exponent <= 127; ++exponent) {
    const E8m0 scale = E8m0::from_exponent(exponent);
    EXPECT_EQ(scale.bits, exponent + 127);
    EXPECT_EQ(scale.exponent(), exponent);
    EXPECT_EQ(static_cast<float>(scale), std::ldexp(1.0, exponent));
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(E8m0{0xff})));
  EXPECT_EQ(E8m0::from_exponent(500).bits, 254);
  EXPECT_EQ(E8m0::from_exponent(-500).bits, 0);
}

TEST(ScaleExponent, IsTheLeastThatDoesNotClip) {
  const auto expect_least = [](auto magnitude, float limit) {
    const double scaled = std::ldexp(static_cast<double>(magnitude), -scale_exponent(magnitude, limit));
    EXPECT_TRUE(scaled <= limit && 2 * scaled > limit) << magnitude << " under " << limit;
  };
  for (const float limit : {127 / 64.0F, 6.0F, 448.0F, 65504.0F}) {
    for (const double fraction : {1.0, 1.5, 1.75, 1.7501, 1.99}) {
      for (int exponent = -1074; exponent < 1024; ++exponent) expect_least(std::ldexp(fraction, exponent), limit);
      for (int exponent = -149; exponent < 128; ++exponent)
        expect_least(std::ldexp(static_cast<float>(fraction), exponent), limit);
    }
  }
}

}  // namespace
}  // namespace mxp::test
