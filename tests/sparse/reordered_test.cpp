// Meshes in a scattered numbering, on a back end that claims to have a tiny cache.
#include "problems/shapes.hpp"
#include "sparse/oracle.hpp"
#include "sparse/small_cache.hpp"

namespace mxp::test {
namespace {

using enum Format;

class SparseReordered : public SmallCacheTest<&Device::own_cache_bytes, 1024> {
 protected:
  static constexpr int side = 21, rows = side * side * side;

  static Sample shuffled() { return {problems::unstructured_mesh(side, true), "shuffled mesh", rows}; }
};
MXP_ON_EVERY_TARGET(SparseReordered);

TEST_P(SparseReordered, GivesTheProductInEveryFormatAndWithScales) {
  const std::vector<Scalar> x = random_vector(rows, 1), left = random_vector(rows, 2), right = random_vector(rows, 3);
  for (const Formats formats : {Formats{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}}) {
    Sample a = shuffled();
    Converted matrix(backend(), a, formats);
    EXPECT_TRUE(matrix->summary().indices.is_reordered);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
    EXPECT_EQ(Converted(backend(), a, formats).times(x), matrix.times(x)) << "the order is the same on every run";
    if (formats.storage == fp16) continue;  // whose bound follows the slices of the given order

    matrix.refresh(a.values, left, right);
    for (int i = 0; i < rows; ++i) {
      for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) a.values[k] *= left[i] * right[a.columns[k]];
    }
    EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
  }
}

TEST_P(SparseReordered, IsNotForOrderedMeshesRandomGraphsOrALongRow) {
  Sample bordered = shuffled();
  bordered.columns.resize(bordered.offsets[rows - 1]);
  for (int j = 0; j < rows; ++j) bordered.columns.push_back(j);
  bordered.offsets.back() = static_cast<int>(bordered.columns.size());
  bordered.values = random_vector(bordered.offsets.back(), 1);
  for (const Sample& a : {mesh(side), with_lengths(std::vector(rows, 12), rows), bordered})
    EXPECT_FALSE(Converted(backend(), a, {fp64, fp64})->summary().indices.is_reordered) << a.name;
}

TEST_P(SparseReordered, AddsTheOtherTermsInTheGivenOrder) {
  const Sample a = shuffled();
  expect_terms_dot_and_magnitudes(Converted(backend(), a, {fp64, fp64}), a, runtime());
}

}  // namespace
}  // namespace mxp::test
