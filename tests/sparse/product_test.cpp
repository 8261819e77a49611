#include <cmath>

#include "sparse/oracle.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using enum Format;

/// One pair for each way of summing.
constexpr std::array<Formats, 4> main_formats{{{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}}};

std::vector<Formats> every_pair() {
  std::vector<Formats> pairs{{fp64, fp64}};
  for (const Format storage : all_formats) {
    if (storage == fp64 || storage == tf32 || storage == fp16x2) continue;
    pairs.insert(pairs.end(), {{storage, fp32}, {storage, fp64}});
  }
  return pairs;
}

class SparseProducts : public BackendTest {};

TEST_P(SparseProducts, StayWithinTheBoundOfEveryFormat) {
  for (const Sample& a : samples()) {
    const std::vector<Scalar> x = random_vector(a.width, 1);
    for (const Formats formats : every_pair()) {
      const Converted matrix(backend(), a, formats);
      EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
    }
  }
}

TEST_P(SparseProducts, HoldOnRandomPatchworks) {
  const std::vector<Formats> pairs = every_pair();
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Sample a = random_patchwork(seed);
    const std::vector<Scalar> x = random_vector(a.width, seed);
    for (const Formats formats : {main_formats[seed / 2 % 2], pairs[seed % pairs.size()]}) {
      const Converted matrix(backend(), a, formats);
      EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
    }
  }
}

TEST_P(SparseProducts, AddAndSubtractInPlaceOrNot) {
  for (const Sample& a : samples()) {
    const std::vector<Scalar> x = random_vector(a.width, 1), b = random_vector(a.rows(), 2);
    for (const Formats formats : main_formats) {
      const Converted matrix(backend(), a, formats);
      const WorkVector in = matrix.vector(x), addend = matrix.vector(b), y = matrix.vector(random_vector(a.rows(), 3));
      matrix->multiply({.x = in.data(), .y = y.data(), .addend = addend.data(), .subtract = true});
      EXPECT_TRUE(is_product(y.to_host(), a, x, formats, b, -1));
      matrix->multiply({.x = in.data(), .y = addend.data(), .addend = addend.data()});
      EXPECT_TRUE(is_product(addend.to_host(), a, x, formats, b));
    }
  }
}

TEST_P(SparseProducts, FuseAFactorAndTermsThatMayBeTheResultItself) {
  for (const Sample& a : samples()) {
    const auto x = random_vector(a.width, 1), b = random_vector(a.rows(), 2), c = random_vector(a.rows(), 3);
    for (const Formats formats : main_formats) {
      const Converted matrix(backend(), a, formats);
      const std::vector<Scalar> ax = matrix.times(x);
      for (const bool has_all : {false, true}) {
        const WorkVector in = matrix.vector(x), y = matrix.vector(b), other = matrix.vector(c);
        const Term extra = has_all ? Term{5, other.data()} : Term{5};
        matrix->multiply({.x = in.data(),
                          .y = y.data(),
                          .addend = y.data(),
                          .subtract = true,
                          .factor = 0.25,
                          .terms = {{extra, {-3, y.data()}, {0.5, other.data()}}}});
        const std::vector<Scalar> found = y.to_host();
        for (int row = 0; row < a.rows(); ++row) {
          const Scalar expected = -2 * b[row] - 0.25 * ax[row] + (has_all ? 5.5 : 0.5) * c[row];
          ASSERT_LE(abs(found[row] - expected), 8 * unit_roundoff(formats.work) * (10 + abs(ax[row]))) << a.name;
        }
      }
    }
  }
}

TEST_P(SparseProducts, FuseADotProductThatLeavesOutTheAddendAndRepeatsExactly) {
  for (const Sample& a : samples()) {
    const std::vector<Scalar> x = random_vector(a.width, 1), w = random_vector(a.rows(), 2);
    for (const Formats formats : main_formats) {
      const Converted matrix(backend(), a, formats);
      const std::vector<Scalar> ax = matrix.times(x);
      LongScalar expected = 0, unconjugated = 0;
      double size = 0;
      for (int row = 0; row < a.rows(); ++row) {
        expected += static_cast<LongScalar>(conjugate(w[row])) * ax[row];
        unconjugated += static_cast<LongScalar>(w[row]) * ax[row];
        size += abs(w[row] * ax[row]);
      }
      const WorkVector in = matrix.vector(x), weights = matrix.vector(w), y = matrix.vector(w);
      const Buffer<Scalar> dots(runtime(), std::vector<Scalar>(3, NAN), "dots");
      for (int i = 0; i < 2; ++i)
        matrix->multiply({in.data(), y.data(), y.data(), true, weights.data(), dots.data() + i});
      matrix->multiply(
          {.x = in.data(), .weights = weights.data(), .dot = dots.data() + 2, .conjugates_weights = false});
      const std::vector<Scalar> found = dots.to_host();
      MXP_EXPECT_CLOSE(found[2], static_cast<Scalar>(unconjugated), 1e-14 * size) << a.name;
      MXP_EXPECT_CLOSE(found[0], static_cast<Scalar>(expected), 1e-14 * size) << a.name << ": " << matrix->describe();
      EXPECT_EQ(found[0], found[1]) << a.name;
    }
  }
}

TEST_P(SparseProducts, ReplayFromARecordingAndHonourTheSkipFlag) {
  for (const Sample& a : {grid("diffusion7", 17), stacked(mesh(8), with_lengths({1500}, 1500))}) {
    const Converted matrix(backend(), a, {fp32, fp32});
    const std::vector<Scalar> x = random_vector(a.width, 1), b = random_vector(a.rows(), 2);
    const WorkVector in = matrix.vector(x), weights = matrix.vector(b), y = matrix.vector(b);
    Buffer<int> skip(runtime(), std::vector<int>{1}, "flag");
    const Buffer<Scalar> dot(runtime(), 1, "dot");
    const SparseProduct product{in.data(), y.data(), y.data(), false, weights.data(), dot.data(), skip.data()};
    matrix->multiply(product);
    const auto recording = runtime().record([&] { matrix->multiply(product); });
    recording->replay();
    EXPECT_EQ(y.to_host(), b);
    skip.zero();
    recording->replay();
    EXPECT_TRUE(is_product(y.to_host(), a, x, {fp32, fp32}, b));
  }
}

TEST_P(SparseProducts, TakeNewValuesAndScales) {
  for (Sample a : samples()) {
    for (const Formats formats : {main_formats[0], main_formats[1], main_formats[3], Formats{mxfp6_e2m3, fp32}}) {
      Converted matrix(backend(), a, formats);
      const auto rows = random_vector(a.rows(), 4), columns = random_vector(a.width, 5), x = random_vector(a.width, 6);
      a.values = random_vector(std::ssize(a.values), 7);
      matrix.refresh(a.values, rows, columns);
      for (int row = 0; row < a.rows(); ++row) {
        for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) a.values[k] *= rows[row] * columns[a.columns[k]];
      }
      EXPECT_TRUE(is_product(matrix.times(x), a, x, formats));
    }
  }
}

TEST_P(SparseProducts, OfMagnitudesIgnoreEverySign) {
  for (Sample a : samples()) {
    const Converted matrix(backend(), a, {fp64, fp64});
    std::vector<Scalar> x = random_vector(a.width, 1);
    const std::vector<Scalar> b = random_vector(a.rows(), 2);
    const WorkVector in = matrix.vector(x), y = matrix.vector(b);
    auto* out = static_cast<Scalar*>(y.data());
    matrix->multiply_magnitudes(static_cast<Scalar*>(in.data()), out, out);
    for (Scalar& entry : a.values) entry = abs(entry);
    for (Scalar& entry : x) entry = abs(entry);
    EXPECT_TRUE(is_product(y.to_host(), a, x, {fp64, fp64}, b));
  }
}

TEST_P(SparseProducts, SpreadANanOfTheVectorOnlyToRowsThatUseIt) {
  for (const Sample& a : samples()) {
    std::vector<Scalar> x = random_vector(a.width, 1);
    for (int column = 0; column < a.width; column += 37) x[column] = NAN;
    for (const Formats formats : main_formats) {
      const std::vector<Scalar> y = Converted(backend(), a, formats).times(x);
      for (int row = 0; row < a.rows(); ++row) {
        const bool uses_one = std::any_of(a.columns.begin() + a.offsets[row], a.columns.begin() + a.offsets[row + 1],
                                          [](int column) { return column % 37 == 0; });
        ASSERT_EQ(std::isnan(abs(y[row])), uses_one) << a.name << ", row " << row;
      }
    }
  }
}

TEST_P(SparseProducts, NeverHideAValueThatIsNotFinite) {
  for (const Scalar bad :
       {Scalar(NAN), Scalar(INFINITY), from_parts<Scalar>(1, NAN), from_parts<Scalar>(1, INFINITY)}) {
    if (is_finite(bad)) continue;
    for (Sample a : {grid("diffusion7", 6), grid("diffusion7", 8)}) {
      a.values[a.offsets[100] + 2] = bad;
      for (const Formats formats : every_pair()) {
        const std::vector<Scalar> y = Converted(backend(), a, formats).times(random_vector(a.width, 1));
        EXPECT_FALSE(is_finite(y[100])) << name_of(formats.storage);
        EXPECT_TRUE(is_finite(y[0])) << name_of(formats.storage);
      }
    }
  }
}

TEST_P(SparseProducts, ScaleNarrowFormatsToAnyMagnitude) {
  for (const double size : {1e-200, 1e-25, 1e25, 1e200}) {
    for (Sample a : {stacked(mesh(6), with_lengths({600}, 600)), grid("diffusion7", 8)}) {
      for (Scalar& value : a.values) value *= size;
      const std::vector<Scalar> x = random_vector(a.width, 1);
      for (const Formats formats : every_pair()) {
        const bool exceeds_fp32 = std::abs(std::log10(size)) > 30;
        if (exceeds_fp32 && (formats.storage == fp32 || formats.work == fp32)) continue;
        EXPECT_TRUE(is_product(Converted(backend(), a, formats).times(x), a, x, formats));
      }
    }
  }
}

TEST_P(SparseProducts, KeepAScaledMatrixExactlyHermitian) {
  const Sample a = grid("diffusion27", 4);
  Converted matrix(backend(), a, {fp32, fp64});
  std::vector<Scalar> scale = random_vector(a.width, 1);
  for (Scalar& entry : scale) entry = real_part(entry);
  matrix.refresh(a.values, scale, scale);
  std::vector<std::vector<Scalar>> columns;
  for (int j = 0; j < a.width; ++j) {
    std::vector<Scalar> unit(a.width);
    unit[j] = 1;
    columns.push_back(matrix.times(unit));
    for (int i = 0; i < j; ++i) ASSERT_EQ(columns[j][i], conjugate(columns[i][j]));
  }
}

MXP_ON_EVERY_TARGET(SparseProducts);

}  // namespace
}  // namespace mxp::test
