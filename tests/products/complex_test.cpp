// Complex products against plain loops, in every format, layout and conjugation.
#include "products/fixture.hpp"
#include "support/scalars.hpp"

namespace mxp::test {
namespace {

using Wide = Complex<double>;

class ComplexProducts : public ProductsTest {
 protected:
  void SetUp() override {
    MXP_SKIP_IF_REAL();
    ProductsTest::SetUp();
  }

  /// Its five bits give the layouts of A, B and C, and the conjugations.
  struct Kind {
    int bits;

    Storage storage(int operand) const { return {(bits >> operand & 1) == 1, bits % 3, bits % 5}; }
    ProductRequest request(Variant variant) const {
      return {.format = variant.format,
              .scaling = variant.scaling,
              .may_fall_back = true,
              .conjugates_a = (bits & 8) != 0,
              .conjugates_b = (bits & 16) != 0};
    }
  };

  /// With parts that are small integers, which every format holds and every order of summation adds exactly.
  template <class Float>
  static ProductPath expect_exact(Multiplier& multiplier, const ProductRequest& request, Kind kind, int rows,
                                  int columns, int depth) {
    std::mt19937 engine(kind.bits);
    const auto part = [&] { return static_cast<Float>(static_cast<int>(engine() % 5) - 2); };
    const auto entry = [&](int, int) { return Complex<Float>{part(), part()}; };
    Matrix<Complex<Float>> a(rows, depth, kind.storage(0)), b(depth, columns, kind.storage(1)),
        c(rows, columns, kind.storage(2));
    const auto before = [](int i, int j) { return Wide(i % 9, j % 7); };
    const ProductPath path =
        multiplier.multiply(request, Float{-2}, a.fill(entry).upload(runtime()), b.fill(entry).upload(runtime()),
                            Float{0.5}, c.fill(before).upload(runtime()));
    c.download();
    int wrong = 0;
    for (int i = 0; i<rows; i += rows> 500 ? 13 : 1) {
      for (int j = request.upper_only ? i : 0; j < columns; ++j) {
        Wide expected = 0.5 * before(i, j);
        for (int k = 0; k < depth; ++k)
          expected -= 2.0 * conjugate_if(request.conjugates_a, a(i, k)) * conjugate_if(request.conjugates_b, b(k, j));
        wrong += Wide(c(i, j)) != expected;
      }
    }
    EXPECT_EQ(wrong, 0) << Variant{request.format, request.scaling} << " on " << path.kernel << ", kind " << kind.bits;
    return path;
  }
};

TEST_P(ComplexProducts, AreExactOnSmallIntegersInEveryFormatLayoutAndConjugation) {
  const auto multiplier = make_multiplier();
  const bool is_specialized_gpu = GetParam().gpu && !GetParam().is_portable();
  for (int bits = 0; bits < 32; ++bits) {
    const Kind kind{bits};
    for (const Variant variant : all_variants()) {
      const ProductPath path = expect_exact<float>(*multiplier, kind.request(variant), kind, 35, 17 + bits % 4, 21);
      EXPECT_EQ(path.tensor_cores, is_specialized_gpu && path.format != Format::fp32) << variant;
      if (!is_specialized_gpu || backend().device.features.fp8_products) {
        EXPECT_EQ(path.format, variant.format);
      }
    }
    for (const Format format : {Format::fp64, Format::fp32, Format::fp16x2}) {
      const ProductRequest request = kind.request({format, Scaling::automatic});
      expect_exact<double>(*multiplier, request, kind, 1 + bits % 3, 1 + bits % 2, 1 + bits % 5);
      expect_exact<double>(*multiplier, request, kind, 40, 36, 48);
      if (format != Format::fp64) expect_exact<float>(*multiplier, request, kind, 64, 96, 32);
    }
  }
}

TEST_P(ComplexProducts, UpdateAnUpperTriangleAndTakeAnEmptySum) {
  const auto multiplier = make_multiplier();
  const int size = GetParam().gpu ? 2100 : 300;
  for (const Format format : {Format::fp32, Format::fp16x2, Format::e4m3}) {
    for (const Kind kind : {Kind{9}, Kind{13}, Kind{16}, Kind{22}}) {
      ProductRequest request = kind.request({format, Scaling::automatic});
      request.upper_only = true;
      expect_exact<float>(*multiplier, request, kind, size, size, 8);
      expect_exact<float>(*multiplier, request, kind, 5, 5, 0);
    }
  }
}

TEST_P(ComplexProducts, StayWithinTheBoundOfTheirFormatWhereTheSquaredModulusOverflows) {
  constexpr int rows = 37, columns = 40, depth = 70;
  constexpr double largest = 16, magnitude = 0x1p900;  // no part of uneven_entries() exceeds the first
  const auto multiplier = make_multiplier();
  const auto entries = [](unsigned seed, double scale) {
    return [=, re = uneven_entries(seed), im = uneven_entries(seed + 2)](int i, int j) mutable {
      return scale * Wide(re(i, j), im(i, j));
    };
  };
  Kind kind{0};
  for (const Variant variant : all_variants()) {
    kind.bits = (kind.bits + 1) % 8;
    Matrix<Wide> a(rows, depth, kind.storage(0)), b(depth, columns, kind.storage(1)), c(rows, columns, kind.storage(2));
    const ProductPath path =
        multiplier->multiply(kind.request(variant), 1.0, a.fill(entries(1, magnitude)).upload(runtime()),
                             b.fill(entries(2, 1 / magnitude)).upload(runtime()), 0.0,
                             c.fill([](int, int) { return Wide(NAN, NAN); }).upload(runtime()));
    c.download();
    const Encoding encoding = encoding_of(path.format);
    const double u = unit_roundoff(path.format), sum_error = (2 * depth + 8) * 0x1p-23;
    const double floor = 2 * largest * encoding.smallest_subnormal() / scaled_limit(describe(path.format).element);
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        Wide error = c(i, j);
        double bound = 0;
        for (int k = 0; k < depth; ++k) {
          const double x = sum_of_parts(a(i, k)) / magnitude, y = sum_of_parts(b(k, j)) * magnitude;
          const double dx = u * x + floor, dy = u * y + floor;
          error -= a(i, k) * b(k, j);
          bound += dx * y + x * dy + dx * dy + sum_error * x * y;
        }
        ASSERT_LE(sum_of_parts(error), bound) << variant << " on " << path.kernel;
      }
    }
  }
}

TEST_P(ComplexProducts, BothPartsShareAScale) {
  const auto multiplier = make_multiplier();
  for (const Variant variant : all_variants()) {
    for (int bits = 0; bits < 8; ++bits) {
      const Kind kind{bits};
      Matrix<Complex<float>> a(36, 20, kind.storage(0)), b(20, 20, kind.storage(1)), c(36, 20, kind.storage(2));
      a.fill([](int, int) { return Wide(0x1p-20, 0x1p40); });
      b.fill([](int k, int j) { return Wide(k == j); });
      const ProductPath path = multiplier->multiply(kind.request(variant), 1.0F, a.upload(runtime()),
                                                    b.upload(runtime()), 0.0F, c.upload(runtime()));
      c.download();
      const bool holds_both = encoding_of(path.format).exponent_bits == 8;
      ASSERT_EQ(c(35, 19), Complex<float>(holds_both ? 0x1p-20F : 0, 0x1p40F)) << variant << ", kind " << bits;
    }
  }
}

TEST_P(ComplexProducts, ABadImaginaryPartReachesItsOwnRowAndColumnOnly) {
  const auto multiplier = make_multiplier();
  Kind kind{0};
  for (const Variant variant : all_variants()) {
    kind.bits = (kind.bits + 1) % 8;
    Matrix<Complex<float>> a(36, 35, kind.storage(0)), b(35, 40, kind.storage(1)), c(36, 40, kind.storage(2));
    a.fill([](int, int) { return Wide(0x1p20, 0x1p20); })(5, 34).im = NAN;
    b.fill([](int, int) { return Wide(0, 0x1p-20); })(3, 33).im = -HUGE_VALF;
    multiplier->multiply(kind.request(variant), 1.0F, a.upload(runtime()), b.upload(runtime()), 0.0F,
                         c.upload(runtime()));
    c.download();
    for (int i = 0; i < 36; ++i) {
      for (int j = 0; j < 40; ++j) {
        ASSERT_TRUE(i == 5 || j == 33 ? !is_finite(c(i, j)) : c(i, j) == Complex<float>(-35, 35))
            << variant << ": " << c(i, j);
      }
    }
  }
}

MXP_ON_EVERY_TARGET(ComplexProducts);

}  // namespace
}  // namespace mxp::test
