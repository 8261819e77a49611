// Matrices with few distinct values, on a back end that claims to have a tiny cache.
#include <cmath>

#include "sparse/oracle.hpp"
#include "sparse/small_cache.hpp"

namespace mxp::test {
namespace {

using enum Format;

class SparseValueTable : public SmallCacheTest<&Device::cache_bytes, 100'000> {
 protected:
  void SetUp() override {
    SmallCacheTest::SetUp();
    if (!IsSkipped() && !backend().device.is_gpu && backend().settings.kernels != Kernels::portable)
      GTEST_SKIP() << "the x86 kernels have no table";
  }

  /// The parts of the values take turns at so many numbers, none of which is zero or exact in FP32.
  static Sample with_numbers(Sample a, int count) {
    const auto number = [&](std::size_t k) { return (k % count % 2 ? -1 : 1) * std::sqrt(2.0 + 4 * (k % count)); };
    for (std::size_t k = 0; k < a.values.size(); ++k) a.values[k] = from_parts<Scalar>(number(k), number(k / 3));
    return a;
  }

  /// With empty rows and long ones.
  static Sample ragged() {
    std::vector<int> lengths(5000, 12);
    lengths[0] = lengths[77] = 0;
    lengths[5] = 3000;
    return with_lengths(lengths, 4000);
  }
};
MXP_ON_EVERY_TARGET(SparseValueTable);

TEST_P(SparseValueTable, HoldsZeroAnd255OtherNumbers) {
  for (const Sample& shape : {mesh(9, 3), ragged()}) {
    const std::vector<Scalar> x = random_vector(shape.width, 1);
    for (const int count : {1, 255, 256}) {
      const Sample a = with_numbers(shape, count);
      for (const Formats formats : {Formats{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}}) {
        const Converted matrix(backend(), a, formats);
        EXPECT_EQ(matrix->summary().has_value_table, count <= 255 && formats.storage != fp16) << matrix->describe();
        EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
      }
    }
  }
}

TEST_P(SparseValueTable, GivesTheSameBitsAsStoredValues) {
  const Sample a = with_numbers(mesh(9, 3), 40);
  const std::vector<Scalar> x = random_vector(a.width, 1);
  for (const Formats formats : {Formats{fp64, fp64}, {fp32, fp32}, {fp32, fp64}}) {
    Converted matrix(backend(), a, formats);
    const std::vector<Scalar> by_table = matrix.times(x);
    const Size bytes_with_table = matrix->bytes_moved();
    matrix.refresh(random_vector(std::ssize(a.values), 2));
    matrix.refresh(a.values);
    EXPECT_FALSE(matrix->summary().has_value_table);
    EXPECT_GT(matrix->bytes_moved(), 2 * bytes_with_table);
    EXPECT_EQ(matrix.times(x), by_table);
  }
}

TEST_P(SparseValueTable, FindsANumberThatOnlyOneEntryHas) {
  Sample a = with_numbers(mesh(9, 3), 254);
  const std::vector<Scalar> x = random_vector(a.width, 1);
  Converted matrix(backend(), a, {fp64, fp64});
  for (const int strangers : {1, 2}) {
    a.values[a.values.size() * strangers / 3] = 1000 + strangers;
    matrix.refresh(a.values);
    EXPECT_EQ(matrix->summary().has_value_table, strangers == 1);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, {fp64, fp64}));
  }
}

TEST_P(SparseValueTable, PassesNanOnAndServesEveryKindOfProduct) {
  Sample a = with_numbers(mesh(9, 3), 40);
  Converted matrix(backend(), a, {fp64, fp64});
  expect_terms_dot_and_magnitudes(matrix, a, runtime());
  a.values[0] = NAN;
  matrix.refresh(a.values);
  EXPECT_TRUE(matrix->summary().has_value_table);
  const std::vector<Scalar> y = matrix.times(random_vector(a.width, 1));
  EXPECT_FALSE(is_finite(y[0]));
  EXPECT_TRUE(is_finite(y[1]));
}

}  // namespace
}  // namespace mxp::test
