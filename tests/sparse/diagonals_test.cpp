// Which matrices are stored by diagonals, and which of those a product reads.
#include <cmath>

#include <numeric>

#include "sparse/oracle.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using enum Format;

class SparseDiagonals : public BackendTest {
 protected:
  static constexpr std::array<Formats, 7> pairs{
      {{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}, {fp16, fp64}, {bf16, fp32}, {bf16, fp64}}};

  /// Checks the product too.
  static IndexSummary layout_of(const Converted& matrix, const Sample& a, Formats formats) {
    const std::vector<Scalar> x = random_vector(a.width, 1);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, formats)) << matrix->describe();
    return matrix->summary().indices;
  }
  static IndexSummary layout_of(const Sample& a, Formats formats = {fp64, fp64}) {
    return layout_of(Converted(backend(), a, formats), a, formats);
  }

  static Sample five_points(const Entry& entry) { return on_diagonals(1000, {-40, -1, 0, 1, 40}, entry); }
  static Scalar symmetric(int row, int column) { return from_parts<Scalar>(2 + std::sin(row + column), 0.5); }
};

TEST_P(SparseDiagonals, OfSymmetricMatricesAreReadFromTheUpperTriangle) {
  const auto hermitian = [](int row, int column) { return conjugate_if(row > column, symmetric(row, column)); };
  for (const Formats formats : pairs) {
    EXPECT_EQ(layout_of(five_points(symmetric), formats).diagonals_read, 3);
    EXPECT_EQ(layout_of(five_points(hermitian), formats).diagonals_read, 3);
    const IndexSummary of_grid = layout_of(grid("diffusion27", 16), formats);
    EXPECT_EQ(of_grid.diagonals, 27);
    EXPECT_EQ(of_grid.diagonals_read, 14);
  }
  const Converted matrix(backend(), five_points(symmetric), {fp64, fp64});
  EXPECT_EQ(matrix->bytes_moved(), 1000 * ((3 + 2) * Size{sizeof(Scalar)} + 1));
}

TEST_P(SparseDiagonals, ThatAreConstantAreNotRead) {
  const Sample a = five_points([](int row, int column) -> std::optional<Scalar> {
    if (std::abs(row - column) == 1 && std::max(row, column) % 40 == 0) return std::nullopt;
    return row == column ? symmetric(row, row) : row - column;
  });
  for (const Formats formats : pairs) EXPECT_EQ(layout_of(a, formats).diagonals_read, 1);
}

TEST_P(SparseDiagonals, AreComparedAgainAtEveryRefreshDownToOneEntry) {
  for (const Formats formats : pairs) {
    for (const bool is_constant : {false, true}) {
      const Sample even = is_constant ? five_points([](int, int) { return 3; }) : five_points(symmetric);
      Converted matrix(backend(), even, formats);
      for (const int row : {1, 31, 32, 500, 999}) {
        Sample uneven = even;
        uneven.values[even.offsets[row]] *= 0.5;
        matrix.refresh(uneven.values);
        EXPECT_EQ(layout_of(matrix, uneven, formats).diagonals_read, is_constant ? 1 : 4) << row;
        matrix.refresh(even.values);
        EXPECT_EQ(layout_of(matrix, even, formats).diagonals_read, is_constant ? 0 : 3) << row;
      }
    }
  }
}

TEST_P(SparseDiagonals, KeepSmallRowsAccurateBesideAPenalty) {
  const Sample a = five_points([](int row, int column) { return row + column == 0 ? 1e20 : symmetric(row, column); });
  const std::vector<Scalar> x = random_vector(a.width, 1), exact = Converted(backend(), a, {fp64, fp64}).times(x);
  const std::vector<Scalar> y = Converted(backend(), a, {fp16, fp32}).times(x);
  for (int row = 32; row < a.rows(); ++row) ASSERT_LE(abs(y[row] - exact[row]), 0.02) << row;
}

TEST_P(SparseDiagonals, SpreadAnInfiniteValueOnlyToRowsThatHaveIt) {
  const Sample a = five_points([](int row, int column) { return std::abs(row - column) == 40 ? INFINITY : 1; });
  const Sample upper = on_diagonals(1000, {0, 40}, [](int row, int column) { return row < column ? INFINITY : 1; });
  for (const Formats formats : pairs) {
    const std::vector<Scalar> ones(1000, 1), y = Converted(backend(), upper, formats).times(ones);
    for (int row = 0; row < 1000; ++row) ASSERT_EQ(is_finite(y[row]), row >= 960) << row;
    for (const Scalar entry : Converted(backend(), a, formats).times(ones)) ASSERT_FALSE(is_finite(entry));
  }
}

TEST_P(SparseDiagonals, ServeOnlyPatternsThatFillThem) {
  std::set<int> band;
  for (int offset = -14; offset < 14; ++offset) band.insert(offset);
  EXPECT_EQ(layout_of(on_diagonals(1000, band, symmetric)).diagonals, 28);
  band.insert(14);
  EXPECT_EQ(layout_of(on_diagonals(1000, band, symmetric)).diagonals, 0);
  EXPECT_EQ(layout_of(on_diagonals(1000, {-999, -1, 0, 1, 999}, symmetric)).diagonals, 0);
  for (const int row : {0, 500, 999}) {
    Sample a = five_points(symmetric);
    row == 0 ? ++a.columns[a.offsets[1] - 1] : --a.columns[a.offsets[row]];
    EXPECT_EQ(layout_of(a).diagonals, 0) << row;
  }
}

TEST_P(SparseDiagonals, LeaveTheNarrowestFormatsAndANamedFetchPathToSlices) {
  const Sample a = five_points(symmetric);
  EXPECT_EQ(layout_of(a, {e4m3, fp32}).in_table, 1);
  EXPECT_EQ(layout_of(Converted(backend_with({.fetch = Fetch::plain}), a, {fp64, fp64}), a, {fp64, fp64}).in_table, 1);
}

TEST_P(SparseDiagonals, HoldOnRandomStencils) {
  for (unsigned seed = 0; seed < 70; ++seed) {
    const Sample a = random_stencil(seed);
    EXPECT_GT(layout_of(a, pairs[seed / 5 % pairs.size()]).diagonals, 0) << a.name;
  }
}

TEST_P(SparseDiagonals, WriteAVectorThatIsTooLongForTheCacheAtAnyAlignment) {
  constexpr int rows = (1 << 20) + 40;
  const std::vector<std::int32_t> offsets = [] {
    std::vector<std::int32_t> counting(rows + 1);
    std::iota(counting.begin(), counting.end(), 0);
    return counting;
  }();
  const Sample a{{offsets, {offsets.begin(), offsets.end() - 1}, random_vector(rows, 1)}, "diagonal", rows};
  const Converted matrix(backend(), a, {fp64, fp64});
  const std::vector<Scalar> x = random_vector(rows, 2), unaligned = matrix.times(x);
  const Buffer<Scalar> aligned(runtime(), rows, "y");
  matrix->multiply({.x = matrix.vector(x).data(), .y = aligned.data()});
  for (int i = 0; i < rows; ++i) ASSERT_LE(abs(unaligned[i] - a.values[i] * x[i]), 1e-15) << i;
  EXPECT_TRUE(aligned.to_host() == unaligned);
}

TEST_P(SparseDiagonals, BringTheSquaresOfTheirProductOnlyWithTheCudaKernel) {
  const Sample a = grid("diffusion27", 17);
  const Converted matrix(backend(), a, {fp32, fp32});
  ASSERT_EQ(matrix->sums_squares(), GetParam().gpu && !GetParam().is_portable());
  if (!matrix->sums_squares()) return;
  const WorkVector x = matrix.vector(random_vector(a.width, 1)), y = matrix.vector(random_vector(a.width, 2));
  const Buffer<Scalar> sums(runtime(), 2, "sums");
  matrix->multiply({.x = x.data(), .y = y.data(), .weights = x.data(), .dot = sums.data(), .squares = sums.data() + 1});
  double squares = 0;
  for (const Scalar entry : y.to_host()) squares += squared_abs(entry);
  EXPECT_NEAR(real_part(sums.to_host()[1]), squares, 1e-6 * squares);
}

/// Large enough for each thread of a GPU to take several turns.
TEST_P(SparseDiagonals, HoldOnALargeGrid) {
  const Sample a = grid("diffusion7", GetParam().gpu ? 111 : 21);
  for (const Formats formats : {pairs[0], pairs[3]}) EXPECT_EQ(layout_of(a, formats).diagonals_read, 4);
}

MXP_ON_EVERY_TARGET(SparseDiagonals);

}  // namespace
}  // namespace mxp::test
