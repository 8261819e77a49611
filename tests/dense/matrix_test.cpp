// The passes over the FP64 matrix, and the conversions.
#include "api/pieces.hpp"
#include "arrays.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

/// An Array is row-major, so its entry (j, i) is the column-major matrix's a_ij.
using MatrixTest = BackendTest;

TEST_P(MatrixTest, ProductsAgreeWithPlainLoops) {
  for (const Size n : {1, 37, 2100}) {
    Array<double> a(n, n, 1), x(n, 1, 2, 1), addend(n, 1, 3, 1), y(n, 1, 4, 1);
    const MatrixView<const double> matrix = a.send(runtime()).transposed();
    for (int kind = 0; kind < 6; ++kind) {
      const bool transposed = kind % 2, subtract = kind / 2 == 1, magnitudes = kind / 2 == 2, adds = kind >= 2;
      backend().dense->multiply(transposed ? matrix.transposed() : matrix,
                                {x.send(runtime()).data, y.send(runtime()).data,
                                 adds ? addend.send(runtime()).data : nullptr, subtract, magnitudes});
      const Array<double> found = y.fetch();
      Worst error;
      for (Size i = 0; i < n; i += 1 + (n - i) / 50) {
        double sum = 0;
        for (Size j = 0; j < n; ++j) {
          const double term = (transposed ? a(i, j) : a(j, i)) * x(j, 0);
          sum += magnitudes ? std::abs(term) : subtract ? -term : term;
        }
        error(found(i, 0) - sum - (adds ? addend(i, 0) : 0));
      }
      EXPECT_LE(error.value, 1e-14 * n) << "n " << n << ", kind " << kind;
    }
  }
}

TEST_P(MatrixTest, ASymmetricProductAgreesWithPlainLoops) {
  for (const Size n : {1, 255, 1031}) {
    Array<double> a(n, n, 1), x(n, 1, 2, 1), y(n, 1, 3, 1);
    for (Size i = 0; i < n; ++i) {
      for (Size j = 0; j < i; ++j) a(i, j) = a(j, i);
    }
    double* const sums = y.send(runtime()).data;
    backend().dense->multiply(a.send(runtime()), {x.send(runtime()).data, sums, sums, true, false, true});
    const Array<double> found = y.fetch();
    Worst error;
    for (Size i = 0; i < n; ++i) {
      double sum = y(i, 0);
      for (Size j = 0; j < n; ++j) sum -= a(i, j) * x(j, 0);
      error(found(i, 0) - sum);
    }
    EXPECT_LE(error.value, 1e-14 * n) << n;
  }
}

TEST_P(MatrixTest, SymmetricNarrowingCopiesOneTriangleAndNoticesAnyAsymmetry) {
  std::mt19937 generator(9);
  for (int trial = 0; trial < 20; ++trial) {
    const auto n = static_cast<Size>(2 + generator() % 170), spoiled = static_cast<Size>(1 + generator() % (n - 1));
    Array<double> a(n, n, trial);
    for (Size i = 0; i < n; ++i) {
      for (Size j = 0; j < i; ++j) a(i, j) = a(j, i);
    }
    if (trial % 2) a(spoiled, static_cast<Size>(generator() % spoiled)) *= 1 + 0x1p-51;
    Array<float> w(n, n, 8);
    const Buffer<std::int32_t> exponents(runtime(), std::vector<std::int32_t>(n, 1), "exponents");
    const Buffer<std::int32_t> asymmetry(runtime(), std::vector<std::int32_t>{0}, "asymmetry");
    WorkingKernels<float> kernels;
    backend().dense->make(n, kernels);
    kernels.conversions->narrow(a.send(runtime()).transposed(),
                                {exponents.data(), exponents.data(), true, 0, asymmetry.data()}, w.send(runtime()));
    EXPECT_EQ(asymmetry.to_host().front(), trial % 2) << n;
    const Array<float> found = w.fetch();
    for (Size j = 0; j < n; ++j) {
      for (Size i = 0; i < n; ++i) ASSERT_EQ(found(j, i), i < j ? 0 : static_cast<float>(4 * a(j, i))) << n;
    }
  }
}

TEST_P(MatrixTest, TheSurveySetsTheDiagonalApartAndShowsANan) {
  constexpr Size n = 301;
  Array<double> a(n, n, 5);
  a(n - 1, 0) = NAN;
  for (const auto& [first, rows] : {std::pair<Size, Size>{0, n}, {0, 100}, {101, 3}, {150, n - 150}}) {
    Array<double> survey(3, rows, 6, rows);
    backend().dense->survey_rows(a.send(runtime()).transposed().block(first, 0, rows, n), first,
                                 survey.send(runtime()).data);
    const Array<double> found = survey.fetch();
    EXPECT_EQ(std::isnan(found(2, 0)), first == 0);
    for (Size i = std::max<Size>(first, 1); i < first + rows; ++i) {
      double largest = 0, sum = 0;
      for (Size j = 0; j < n; ++j) {
        largest = std::max(largest, j == i ? 0 : std::abs(a(j, i)));
        sum += j == i ? 0 : std::abs(a(j, i));
      }
      ASSERT_EQ(found(0, i - first), a(i, i));
      ASSERT_EQ(found(1, i - first), largest);
      ASSERT_NEAR(found(2, i - first), sum, 1e-11);
    }
  }
}

TEST_P(MatrixTest, NarrowingRescuesAColumnFarBelowTheRangeAndPadsWithTheIdentity) {
  constexpr Size n = 70, padded = 75;
  Array<double> a(n, n, 7);
  for (Size j = 0; j < n; ++j) {
    for (Size i = 0; i < n; ++i) a(j, i) = std::ldexp(a(j, i), j == 3 ? -700 : 700);
  }
  Array<float> w(padded, padded, 8);
  const std::vector<std::int32_t> exponents(n, -702);
  const Buffer<std::int32_t> rows(runtime(), exponents, "row exponents"), columns(runtime(), n, "column exponents");
  WorkingKernels<float> kernels;
  backend().dense->make(n, kernels);
  kernels.conversions->narrow(a.send(runtime()).transposed(), {rows.data(), columns.data()}, w.send(runtime()));

  const Array<float> found = w.fetch();
  const std::vector<std::int32_t> chosen = columns.to_host();
  EXPECT_EQ(chosen[2], 0);
  EXPECT_NEAR(chosen[3], 1400, 1);
  for (Size j = 0; j < padded; ++j) {
    for (Size i = 0; i < padded; ++i) {
      ASSERT_EQ(found(j, i), std::max(i, j) < n ? static_cast<float>(std::ldexp(a(j, i), chosen[j] - 702)) : i == j);
    }
  }
}

TEST_P(MatrixTest, PiecesAreScaledAsAWholeMatrixIs) {
  constexpr Size rows = 37, columns = 5;
  Array<double> a(columns, rows, 7);
  const int shifts[columns] = {700, -700, 0, 690, 0};
  for (Size j = 0; j < columns; ++j) {
    for (Size i = 0; i < rows; ++i) a(j, i) = j == 4 ? 0 : std::ldexp(i == 8 * j ? -7.5 : std::sin(a(j, i)), shifts[j]);
  }
  const MatrixView<const double> piece = a.send(runtime()).transposed();
  const Buffer<std::int32_t> of_rows(runtime(), std::vector<std::int32_t>(rows, -703), "exponents"),
      found(runtime(), columns, "exponents");
  backend().pieces->find_column_exponents(piece, of_rows.data(), found.data());
  EXPECT_THAT(found.to_host(), testing::ElementsAre(0, -1400, -700, -10, PieceKernels::no_exponent));

  const Buffer<std::int32_t> of_columns(runtime(), std::vector<std::int32_t>{0, 1400, 700, 10, 0}, "exponents");
  Array<float> w(columns, rows, 8);
  backend().pieces->narrow(piece, of_rows.data(), of_columns.data(), w.send(runtime()));
  const Array<float> narrowed = w.fetch();
  for (Size j = 0; j < columns; ++j) {
    for (Size i = 0; i < rows; ++i) ASSERT_EQ(narrowed(j, i), static_cast<float>(std::ldexp(a(j, i), -3 - shifts[j])));
  }
}

TEST_P(MatrixTest, PiecesAreCopiedInAnyOrderOfEntriesAndOfRows) {
  Array<float> from(9, 300, 1), to(9, 300, 2);
  const Buffer<std::int32_t> list(runtime(), std::vector<std::int32_t>{8, 0}, "rows");
  const MatrixView<float> source = from.send(runtime()), target = to.send(runtime());
  PieceKernels& pieces = *backend().pieces;
  pieces.copy(source, target.block(1, 0, 2, 300), {.from_rows = list.data()});
  pieces.copy(source.block(3, 0, 2, 300), target, {.to_rows = list.data()});
  pieces.copy(source.block(5, 0, 2, 299).transposed(), target.block(5, 0, 2, 299).transposed(), {.adds = true});
  pieces.copy(source.block(0, 0, 2, 2).transposed(), target.block(3, 0, 2, 2));
  pieces.copy(source.block(0, 0, 0, 300), target.block(7, 0, 0, 300));
  const Array<float> found = to.fetch();
  for (Size j = 0; j < 300; ++j) {
    for (const auto& [i, origin] : {std::pair{1, 8}, {2, 0}, {8, 3}, {0, 4}}) to(i, j) = from(origin, j);
    for (const Size i : {5, 6}) to(i, j) += j < 299 ? from(i, j) : 0;
    for (const Size i : {3, 4}) to(i, j) = j < 2 ? from(j, i - 3) : to(i, j);
  }
  EXPECT_TRUE(found == to);
}

MXP_ON_EVERY_TARGET(MatrixTest);

}  // namespace
}  // namespace mxp::test
