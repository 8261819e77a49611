// Products that make no sense or cannot run, and empty ones.
#include "products/fixture.hpp"

namespace mxp::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Refusals : public ProductsTest {
 protected:
  void SetUp() override {
    ProductsTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    multiplier = make_multiplier();
    a = operand.fill(uneven_entries(1)).upload(runtime());
    c = result.fill([](int, int) { return 3; }).upload(runtime());
  }

  void expect_result(float value) {
    result.download();
    for (int i = 0; i < 8; ++i) {
      for (int j = 0; j < 8; ++j) ASSERT_EQ(result(i, j), value);
    }
  }

  void expect_refusal(const std::function<void()>& call, const char* words) {
    EXPECT_THAT(call, ThrowsMessage<Error>(HasSubstr(words)));
    expect_result(3);
  }

  std::unique_ptr<Multiplier> multiplier;
  Matrix<float> operand{8, 8}, result{8, 8};
  MatrixView<const float> a;
  MatrixView<float> c;
};

TEST_P(Refusals, NameWhatIsWrongAndLeaveTheResultAlone) {
  const auto with = [&](const ProductRequest& request, MatrixView<const float> left, MatrixView<float> target) {
    return [=, this] { multiplier->multiply(request, 1.0F, left, a, 0.0F, target); };
  };
  const ProductRequest half{Format::fp16};
  expect_refusal(with(half, a.block(0, 0, 8, 7), c), "A is 8 x 7 and B is 8 x 8");
  expect_refusal(with(half, a, c.block(0, 0, 7, 8)), "do not make a C of 7 x 8");
  expect_refusal(with(half, {a.data, 8, 8, 2, 2}, c), "A is neither row- nor column-major");
  expect_refusal(with(half, a, {c.data, 8, 8, 4, 1}), "C is neither row- nor column-major");
  expect_refusal(with(half, {nullptr, 8, 8, 8, 1}, c), "A is a null pointer");
  expect_refusal(with(half, {a.data, -1, 8, 8, 1}, c), "negative size");
  expect_refusal(with(half, {a.data, Size{1} << 40, 8, 8, 1}, c), "too large");
  expect_refusal(with({Format::fp64}, a, c), "takes FP64 matrices");
  expect_refusal(with({.format = Format::fp16, .bound_a = NAN}, a, c), "must be finite");
  expect_refusal(with({.upper_only = true}, a.block(0, 0, 4, 8), c.block(0, 0, 4, 8)), "square");
}

TEST_P(Refusals, TheStrictProductTakesOnlyOperandsThatMatch) {
  Buffer<std::byte> first, second;
  const auto with = [&](const PackedView& left, const PackedView& right) {
    return [=, this] { multiplier->multiply(1.0F, left, right, 0.0F, c); };
  };
  const PackedView left = multiplier->pack({Format::fp16x2, Scaling::tile}, Side::left, a, first);
  expect_refusal(with(left, {}), "not been packed");
  expect_refusal(with(left, left), "opposite sides");
  expect_refusal(with(left, multiplier->pack({Format::fp16, Scaling::tile}, Side::right, a, second)),
                 "different formats");
  expect_refusal(with(left, multiplier->pack({Format::fp16x2, Scaling::vector}, Side::right, a, second)), "or scales");
}

TEST_P(Refusals, AFormatAboveTheTierFallsBackOnlyWhenAllowed) {
  if (!GetParam().gpu || GetParam().is_portable()) GTEST_SKIP();
  multiplier = make_multiplier({.max_capability = 80});
  Buffer<std::byte> storage;
  const PackedView packed = multiplier->pack({Format::e4m3}, Side::left, a, storage);
  expect_refusal([&] { multiplier->multiply(1.0F, packed, packed, 0.0F, c); }, "need compute capability 8.9");
  expect_refusal([&] { multiplier->multiply({Format::e4m3}, 1.0F, a, a, 0.0F, c); }, "need compute capability 8.9");

  const ProductPath path = multiplier->multiply({.format = Format::e4m3, .may_fall_back = true}, 1.0F, a, a, 0.0F, c);
  EXPECT_EQ(path.format, Format::fp32);
  EXPECT_FALSE(path.tensor_cores);
}

TEST_P(Refusals, AnEmptySumOnlyScalesTheResult) {
  const ProductRequest request{Format::fp16, Scaling::tile, true};
  multiplier->multiply(request, 1.0F, a.block(0, 0, 0, 8), a, 0.0F, c.block(0, 0, 0, 8));
  const ProductPath path = multiplier->multiply(request, 1.0F, a.block(0, 0, 8, 0), a.block(0, 0, 0, 8), 0.5F, c);
  EXPECT_FALSE(path.tensor_cores);
  expect_result(1.5);
}

MXP_ON_EVERY_TARGET(Refusals);

}  // namespace
}  // namespace mxp::test
