// Products against FP64, in every format and on every kernel.
#include <string>

#include "products/fixture.hpp"

namespace mxp::test {
namespace {

using ::testing::StartsWith;

struct Case {
  int rows, columns, depth;
  Storage a, b, c;
  double alpha = -1, beta = 1;
};

std::ostream& operator<<(std::ostream& stream, const Case& c) {
  const auto order = [](Storage storage) { return storage.column_major ? 'c' : 'r'; };
  return stream << c.rows << " x " << c.columns << " x " << c.depth << ' ' << order(c.a) << order(c.b) << order(c.c);
}

Case random_case(std::mt19937& engine, int longest) {
  const auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
  const auto storage = [&] { return Storage{below(2) == 1, below(4), below(4)}; };
  return {1 + below(longest), 1 + below(longest), 1 + below(longest), storage(), storage(), storage(), 0.75,
          below(3) / 2.0};
}

template <class Float>
double largest_entry(const Matrix<Float>& matrix) {
  double largest = 0;
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j < matrix.columns(); ++j) largest = std::max<double>(largest, std::abs(matrix(i, j)));
  }
  return largest;
}

/// The last column of the table of formats in docs/options.md.
int first_capability_with(Format format) {
  switch (format) {
    case Format::fp64:
    case Format::fp32: return 0;
    case Format::fp16x2:
    case Format::fp16: return 70;
    case Format::tf32:
    case Format::bf16: return 80;
    case Format::e4m3:
    case Format::e5m2:
    case Format::mxfp8: return 89;
    default: return 75;
  }
}

class Products : public ProductsTest {
 protected:
  /// Holds a product to two bounds: that of the format's roundoff against the exact product, and that of the sums alone
  /// against the product of the rounded operands. The second is tight enough to show a wrong index even in FP4.
  template <class Float = float>
  static ProductPath check(Multiplier& multiplier, const ProductRequest& request, const Case& shape,
                           double magnitude = 1) {
    SCOPED_TRACE(text(Variant{request.format, request.scaling}, ", ", shape));
    Matrix<Float> a(shape.rows, shape.depth, shape.a), b(shape.depth, shape.columns, shape.b);
    Matrix<Float> c(shape.rows, shape.columns, shape.c), before(shape.rows, shape.columns);
    a.fill([&, entry = uneven_entries(1)](int i, int j) mutable { return entry(i, j) * magnitude; });
    b.fill([&, entry = uneven_entries(2)](int i, int j) mutable { return entry(i, j) / magnitude; });
    before.fill(uneven_entries(3));
    c.fill([&](int i, int j) { return shape.beta == 0 ? NAN : before(i, j); });

    const ProductPath path =
        multiplier.multiply(request, static_cast<Float>(shape.alpha), a.upload(runtime()), b.upload(runtime()),
                            static_cast<Float>(shape.beta), c.upload(runtime()));
    c.download();

    ProductRequest ran = request;
    ran.format = path.format;
    ran.scaling = path.scaling;
    const Matrix<double> rounded_a = rounded(multiplier, ran, Side::left, a);
    const Matrix<double> rounded_b = rounded(multiplier, ran, Side::right, b);
    const Encoding encoding = encoding_of(path.format);
    const double u = unit_roundoff(path.format);
    const double underflow = encoding.smallest_subnormal() / scaled_limit(describe(path.format).element);
    const double floor_a = underflow * std::max<double>(largest_entry(a), request.bound_a);
    const double floor_b = underflow * std::max<double>(largest_entry(b), request.bound_b);
    const bool sums_in_13_bits = path.tensor_cores && encoding.bits == 8 && !encoding.is_fixed_point();
    const double sum_error = sums_in_13_bits ? 0x1p-9 : (shape.depth + 8) * 0x1p-23;

    int wrong = 0;
    const int row_step = 1 + shape.rows * shape.columns / 100000 * 2;  // odd, so that it meets every row of a tile
    for (int i = 0; i < shape.rows; i += row_step) {
      for (int j = request.upper_only ? i : 0; j < shape.columns; ++j) {
        double exact = 0, of_rounded = 0, size = 0, rounding = 0;
        for (int k = 0; k < shape.depth; ++k) {
          const double x = a(i, k), y = b(k, j), dx = u * std::abs(x) + floor_a, dy = u * std::abs(y) + floor_b;
          exact += x * y;
          of_rounded += rounded_a(i, k) * rounded_b(k, j);
          size += std::abs(rounded_a(i, k) * rounded_b(k, j));
          rounding += dx * std::abs(y) + std::abs(x) * dy + dx * dy;
        }
        const double product = (c(i, j) - shape.beta * before(i, j)) / shape.alpha;
        const double summing = sum_error * size + 0x1p-22 * std::abs(before(i, j));
        if (std::abs(product - of_rounded) <= summing && std::abs(product - exact) <= summing + rounding) continue;
        if (wrong++ > 0) continue;
        ADD_FAILURE() << path.kernel << " at (" << i << ", " << j << "): " << product << ", rounded " << of_rounded
                      << " +- " << summing << ", exact " << exact << " +- " << rounding;
      }
    }
    EXPECT_EQ(wrong, 0);
    return path;
  }

  static bool is_specialized_gpu() { return GetParam().gpu && !GetParam().is_portable(); }
  static ProductRequest request_for(Variant variant) { return {variant.format, variant.scaling, true}; }
};

TEST_P(Products, StayWithinTheBoundOfTheirFormatOnRandomShapes) {
  const auto multiplier = make_multiplier();
  std::mt19937 engine(20);
  for (const Variant variant : all_variants()) {
    for (const int longest : {5, 70, 170}) check(*multiplier, request_for(variant), random_case(engine, longest));
  }
}

TEST_P(Products, RunOnTheKernelThatTheyReport) {
  const auto multiplier = make_multiplier();
  const int capability = backend().device.capability;
  for (const Variant variant : all_variants()) {
    const ProductPath path = check(*multiplier, request_for(variant), {132, 144, 96, {}, {}, {}});
    SCOPED_TRACE(text(variant, ": ", path.reason));
    EXPECT_EQ(path.tensor_cores, is_specialized_gpu() && path.format != Format::fp32);
    if (GetParam().is_portable()) {
      EXPECT_STREQ(path.kernel, "Kokkos");
    } else if (!GetParam().gpu) {
      EXPECT_THAT(path.kernel, StartsWith("BLAS"));
    } else if (capability == 90) {
      const Encoding encoding = encoding_of(variant.format);
      const bool library_has_scales =
          variant.scaling == Scaling::uniform ||
          (variant.scaling == Scaling::vector && (encoding.exponent_bits == 8 || variant.format == Format::e4m3));
      const bool is_library = variant.format == Format::fp32 || (library_has_scales && variant.format != Format::e5m2);
      EXPECT_THAT(path.kernel, StartsWith(is_library ? "cuBLASLt" : "wgmma"));
    }
    if (!is_specialized_gpu() || backend().device.features.fp8_products) {
      EXPECT_EQ(path.format, variant.format);
    }
  }
}

TEST_P(Products, RunOnEachOlderTier) {
  if (!is_specialized_gpu()) GTEST_SKIP();
  std::mt19937 engine(21);
  for (const int tier : {60, 70, 75, 80, 89}) {
    const auto multiplier = make_multiplier({.max_capability = tier});
    for (const Variant variant : all_variants()) {
      SCOPED_TRACE(text("tier ", tier));
      const ProductPath path = check(*multiplier, request_for(variant), random_case(engine, 150));
      const int needed = first_capability_with(variant.format);
      const bool has_format =
          std::min(tier, backend().device.capability) >= needed && (needed < 89 || backend().device.has_fp8_mma);
      EXPECT_EQ(path.format, has_format ? variant.format : Format::fp32);
      if (!has_format) {
        EXPECT_FALSE(path.tensor_cores);
      } else if (tier >= 75 && variant.format != Format::fp32) {
        EXPECT_TRUE(path.tensor_cores);
        EXPECT_THAT(path.kernel, ::testing::AnyOf(StartsWith("mma.sync"), StartsWith("cuBLASLt")));
      }
    }
  }
}

TEST_P(Products, CoverManyTilesAndLongSums) {
  const auto multiplier = make_multiplier();
  const Format formats[] = {Format::fp16x2, Format::tf32, Format::e4m3, Format::mxfp8, Format::mxfp6_e3m2};
  for (const Format format : formats) {
    for (const Scaling scaling : {Scaling::tile, Scaling::vector}) {
      if (is_microscaled(format) && scaling == Scaling::vector) continue;
      check(*multiplier, request_for({format, scaling}), {40, 36, 1300, {true}, {}, {}});
      // More tiles than a GPU has multiprocessors, in each of the Hopper kernel's shapes.
      if (!is_specialized_gpu()) continue;
      check(*multiplier, request_for({format, scaling}), {2290, 2701, 70, {}, {}, {}});
      check(*multiplier, request_for({format, scaling}), {120, 17001, 33, {}, {}, {}});
    }
  }
}

TEST_P(Products, SmallOnesInTwoTermsTakeOneLaunchOnHopper) {
  if (!is_specialized_gpu() || backend().device.capability != 90) GTEST_SKIP();
  const auto multiplier = make_multiplier();
  std::mt19937 engine(24);
  for (int trial = 0; trial < 16; ++trial) {
    Case shape = random_case(engine, 200);
    if (trial < 8) shape = {256, 192, 160, {trial % 2 == 1}, {trial / 2 % 2 == 1}, {trial / 4 == 1}};
    const ProductPath path = check(*multiplier, {Format::fp16x2}, shape, trial % 3 == 0 ? 1e30 : 1);
    EXPECT_STREQ(path.kernel, "wgmma, splitting FP32");
    EXPECT_EQ(path.scaling, Scaling::tile);
  }
  // Several tiles for each multiprocessor.
  EXPECT_STREQ(check(*multiplier, {Format::fp16x2}, {40000, 130, 100, {}, {}, {}}).kernel, "wgmma, splitting FP32");
}

TEST_P(Products, CarryTheRangeOfFp64InTheirScales) {
  const auto multiplier = make_multiplier();
  std::mt19937 engine(22);
  for (const Variant variant : all_variants()) {
    for (const double magnitude : {1e-300, 1e300}) {
      check<double>(*multiplier, request_for(variant), random_case(engine, 70), magnitude);
    }
    check<float>(*multiplier, request_for(variant), {33, 36, 40, {}, {}, {}}, 1e-30);
  }
}

TEST_P(Products, TakeTheirScalesFromKnownBounds) {
  const auto multiplier = make_multiplier();
  for (const auto& [bound_a, bound_b] : {std::pair(16.0F, 0.0F), {0.0F, 100.0F}, {50.0F, 16.0F}}) {
    check(*multiplier, {Format::fp16x2, Scaling::uniform, true, bound_a, bound_b}, {64, 48, 100, {}, {true}, {}});
  }
  // A scale that is taken from a bound far above the entries makes them underflow.
  Matrix<float> ones(32, 32);
  ones.fill([](int, int) { return 1; });
  EXPECT_EQ(rounded(*multiplier, {Format::fp16, Scaling::uniform, true, 0x1p20F}, Side::left, ones)(31, 31), 1);
  EXPECT_EQ(rounded(*multiplier, {Format::fp16, Scaling::uniform, true, 0x1p60F}, Side::left, ones)(31, 31), 0);
}

TEST_P(Products, AreTheSameOnFewMultiprocessors) {
  const auto on_all = make_multiplier(), on_few = make_multiplier();
  on_few->confine(3);
  // The two may sum in different orders. With these small integers, every order and format gives the exact product.
  std::mt19937 engine(25);
  const auto small_integer = [&](int, int) { return static_cast<int>(engine() % 5) - 2; };
  Matrix<float> a(520, 200), b(200, 400);
  const MatrixView<float> left = a.fill(small_integer).upload(runtime()),
                          right = b.fill(small_integer).upload(runtime());
  for (const Format format : {Format::fp32, Format::fp16x2, Format::fp16, Format::e4m3, Format::e5m2}) {
    const ProductRequest request{format, Scaling::automatic, true};
    const auto product_on = [&](Multiplier& multiplier) {
      Matrix<float> c(a.rows(), b.columns());
      multiplier.multiply(request, 1.0F, left, right, 0.0F, c.upload(runtime()));
      c.download();
      return c;
    };
    const Matrix<float> expected = product_on(*on_all), found = product_on(*on_few);
    for (int i = 0; i < a.rows(); ++i) {
      for (int j = 0; j < b.columns(); ++j)
        ASSERT_EQ(found(i, j), expected(i, j)) << name_of(format) << ' ' << i << ' ' << j;
    }
    check(*on_few, request, {520, 400, 200, {}, {}, {}});
  }
}

TEST_P(Products, UpdateAnUpperTriangle) {
  const auto multiplier = make_multiplier();
  const int size = GetParam().gpu ? 2100 : 300;
  for (const Format format : {Format::fp32, Format::fp16x2, Format::e4m3, Format::e5m2, Format::mxint8}) {
    for (const bool column_major : {false, true}) {
      check(*multiplier, {.format = format, .may_fall_back = true, .upper_only = true},
            {size, size, 40, {true}, {}, {column_major}});
    }
  }
}

TEST_P(Products, InFp64AreAccurateToFp64) {
  const auto multiplier = make_multiplier();
  std::mt19937 engine(23);
  for (int trial = 0; trial < 24; ++trial) {
    const Case shape = random_case(engine, trial < 12 ? 3 : 150);
    Matrix<double> a(shape.rows, shape.depth, shape.a), b(shape.depth, shape.columns, shape.b);
    Matrix<double> c(shape.rows, shape.columns, shape.c);
    const ProductPath path = multiplier->multiply({Format::fp64}, -0.5, a.fill(uneven_entries(1)).upload(runtime()),
                                                  b.fill(uneven_entries(2)).upload(runtime()), 2.0,
                                                  c.fill([](int i, int j) { return i - j; }).upload(runtime()));
    c.download();
    EXPECT_EQ(path.format, Format::fp64);
    EXPECT_STREQ(path.kernel, GetParam().is_portable() ? "Kokkos" : GetParam().gpu ? "cuBLASLt" : "BLAS") << shape;
    for (int i = 0; i < shape.rows; ++i) {
      for (int j = 0; j < shape.columns; ++j) {
        double expected = 2.0 * (i - j);
        for (int k = 0; k < shape.depth; ++k) expected -= 0.5 * a(i, k) * b(k, j);
        ASSERT_NEAR(c(i, j), expected, 1e-11) << shape;
      }
    }
  }
}

MXP_ON_EVERY_TARGET(Products);

}  // namespace
}  // namespace mxp::test
