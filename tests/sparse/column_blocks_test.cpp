// Matrices whose vector is too large for the cache, on a back end that claims to have a tiny one.
#include "sparse/oracle.hpp"
#include "sparse/small_cache.hpp"

namespace mxp::test {
namespace {

using enum Format;

constexpr int scattered_width = 4000;

class SparseColumnBlocks : public SmallCacheTest<&Device::cache_bytes, scattered_width * sizeof(Scalar)> {
 protected:
  static constexpr int width = scattered_width;

  /// With empty rows and long ones.
  static Sample scattered() {
    std::vector<int> lengths(width, 12);
    lengths[0] = lengths[77] = lengths[width - 1] = 0;
    lengths[5] = 3000;
    return with_lengths(lengths, width);
  }
};
MXP_ON_EVERY_TARGET(SparseColumnBlocks);

TEST_P(SparseColumnBlocks, AreAsManyAsTheVectorsFormatNeeds) {
  Sample a = scattered();
  const std::vector<Scalar> x = random_vector(width, 1);
  for (const Formats formats : {Formats{fp64, fp64}, {fp32, fp32}, {fp16, fp32}, {e4m3, fp64}}) {
    Converted matrix(backend(), a, formats);
    EXPECT_EQ(matrix->summary().indices.column_blocks, formats.work == fp64 ? 3 : 2);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
    a.values = random_vector(std::ssize(a.values), 2);
    matrix.refresh(a.values);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
  }
}

TEST_P(SparseColumnBlocks, AreNotForMeshesOrVeryShortRows) {
  for (const Sample& a : {mesh(16), with_lengths(std::vector(width, 4), width)})
    EXPECT_EQ(Converted(backend(), a, {fp64, fp64})->summary().indices.column_blocks, 1);
}

TEST_P(SparseColumnBlocks, AddTheOtherTermsOnceAndSumTheirDotProducts) {
  const Sample a = scattered();
  expect_terms_dot_and_magnitudes(Converted(backend(), a, {fp64, fp64}), a, runtime());
}

}  // namespace
}  // namespace mxp::test
