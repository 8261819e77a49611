// The passes over the FP64 matrix, and the conversions.
#include "api/pieces.hpp"
#include "arrays.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

/// An Array is row-major, so its entry (j, i) is the column-major matrix's a_ij.
using MatrixTest = BackendTest;

/// Hermitian if it conjugates.
Array<Scalar> symmetric_array(Size n, unsigned seed, bool conjugates = true) {
  Array<Scalar> a(n, n, seed);
  for (Size i = 0; i < n; ++i) {
    for (Size j = 0; j < i; ++j) a(i, j) = conjugate_if(conjugates, a(j, i));
    if (conjugates) a(i, i) = real_part(a(i, i));
  }
  return a;
}

/// A complex modulus is rounded, and not alike on every device.
double modulus_error(double modulus) { return has_complex_scalars ? 0x1p-51 * abs(modulus) : 0; }

TEST_P(MatrixTest, ProductsAgreeWithPlainLoops) {
  for (const Size n : {1, 37, 255, 2100}) {
    Array<Scalar> general(n, n, 1), symmetric = symmetric_array(n, 1), x(n, 1, 2, 1);
    for (int kind = 0; kind < 9; ++kind) {
      const bool transposed = kind % 3 == 1, is_hermitian = kind % 3 == 2, wants_y = kind < 6,
                 wants_magnitudes = kind >= 3;
      Array<Scalar>& a = is_hermitian ? symmetric : general;
      Array<Scalar> y(n, 1, 3, 1), magnitudes(n, 1, 4, 1);
      const MatrixView<const Scalar> matrix = a.send(runtime()).transposed();
      Scalar *const to_y = y.send(runtime()).data, *const to_magnitudes = magnitudes.send(runtime()).data;
      backend().dense->multiply(
          transposed ? matrix.transposed() : matrix,
          {x.send(runtime()).data, wants_y ? to_y : nullptr, wants_magnitudes ? to_magnitudes : nullptr, is_hermitian});
      const Array<Scalar> found_y = y.fetch(), found_magnitudes = magnitudes.fetch();
      Worst error;
      for (Size i = 0; i < n; i += 1 + (n - i) / 50) {
        Scalar sum = 0, sum_of_magnitudes = 0;
        for (Size j = 0; j < n; ++j) {
          const Scalar term = (transposed ? a(i, j) : a(j, i)) * x(j, 0);
          sum += term;
          sum_of_magnitudes += abs(term);
        }
        error(found_y(i, 0) - (wants_y ? sum : y(i, 0)));
        error(found_magnitudes(i, 0) - (wants_magnitudes ? sum_of_magnitudes : magnitudes(i, 0)));
      }
      EXPECT_LE(error.value, 1e-14 * n) << "n " << n << ", kind " << kind;
    }
  }
}

TEST_P(MatrixTest, SymmetricNarrowingCopiesOneTriangle) {
  for (const Size n : {2, 33, 171}) {
    Array<Scalar> a(n, n, 1);
    Array<Scalar32> w(n, n, 8);
    const Buffer<std::int32_t> exponents(runtime(), std::vector<std::int32_t>(n, 1), "exponents");
    WorkingKernels<Scalar32> kernels;
    backend().dense->make(n, kernels);
    kernels.conversions->narrow(a.send(runtime()).transposed(), {exponents.data(), exponents.data(), true},
                                w.send(runtime()));
    const Array<Scalar32> found = w.fetch();
    for (Size j = 0; j < n; ++j) {
      for (Size i = 0; i < n; ++i) ASSERT_EQ(found(j, i), i < j ? 0 : static_cast<Scalar32>(4 * a(j, i))) << n;
    }
  }
}

TEST_P(MatrixTest, AnEarlyCopyIsTheOneThatNarrowingMakes) {
  constexpr Size n = 171, padded = 180;
  for (const bool symmetric : {false, true}) {
    Array<Scalar> a = symmetric_array(n, 1);
    std::vector<std::int32_t> exponents(n);
    for (Size i = 0; i < n; ++i) {
      a(i, i) = std::ldexp(7.3, static_cast<int>(i % 40));
      exponents[i] = equilibrating_exponent(abs(a(i, i)), symmetric);
    }
    if (!symmetric) {  // row 50 takes its scale from another entry, which leaves its column to be scaled
      for (Size i = 0; i < n; ++i) a(50, i) *= 1e-9;
      a(0, 50) = 1e4;
      exponents[50] = equilibrating_exponent(1e4, false);
    }
    const MatrixView<Scalar> matrix = a.send(runtime()).transposed();
    WorkingKernels<Scalar32> kernels;
    backend().dense->make(n, kernels);
    const auto copy = [&](bool is_early) {
      const Buffer<std::int32_t> rows(runtime(), exponents, "exponents"), columns(runtime(), exponents, "exponents");
      const Buffer<Real> found(runtime(), 4 * n, "survey");
      Array<Scalar32> w(padded, padded, 8);
      const MatrixView<Scalar32> to = w.send(runtime());
      Real* const arrays = found.data();
      if (is_early)
        backend().dense->survey_rows(matrix, 0,
                                     {.diagonal = arrays,
                                      .largest = arrays + n,
                                      .sum = arrays + 2 * n,
                                      .copy = {to, symmetric, arrays + 3 * n}});
      kernels.conversions->narrow(matrix, {rows.data(), columns.data(), symmetric, 0.25, is_early}, to);
      return std::pair(w.fetch(), columns.to_host());
    };
    EXPECT_TRUE(copy(true) == copy(false)) << symmetric;
  }
}

TEST_P(MatrixTest, TheSurveyNoticesAnyAsymmetry) {
  std::mt19937 generator(9);
  for (int trial = 0; trial < 40; ++trial) {
    const auto n = static_cast<Size>(3 + generator() % (trial < 8 ? 1200 : 170)),
               i = static_cast<Size>(2 + generator() % (n - 2));
    const bool conjugates = trial % 8 < 4;
    Array<Scalar> a = symmetric_array(n, trial, conjugates);
    Array<Real> survey(4, n, 6, n);
    a(0, 1) = 0.0;
    a(1, 0) = -0.0;
    if (trial % 4 == 1) parts_at(&a(i, static_cast<Size>(generator() % i)))[trial / 8 % scalar_parts] *= 1 + 0x1p-51;
    if (trial % 4 == 2) a(i, 0) *= -1, a(i, 1) *= -1;
    if (trial % 4 == 3) std::swap(a(i, 0), a(i, 1));
    double* const arrays = survey.send(runtime()).data;
    backend().dense->survey_rows(a.send(runtime()).transposed(), 0,
                                 {arrays, arrays + n, arrays + 2 * n, arrays + 3 * n, conjugates});
    const Array<Real> found = survey.fetch();
    std::uint64_t sum = 0;
    for (Size row = 0; row < n; ++row) sum += static_cast<std::uint64_t>(found(3, row));
    EXPECT_EQ(sum % RowSurvey::modulus == 0, trial % 4 == 0) << trial;
    double largest = 0, total = 0;
    for (Size j = 0; j < n; ++j) {
      largest = std::max(largest, j == i ? 0 : abs(a(j, i)));
      total += j == i ? 0 : abs(a(j, i));
    }
    EXPECT_NEAR(found(1, i), largest, modulus_error(largest)) << trial;
    EXPECT_NEAR(found(2, i), total, 1e-11) << trial;
  }
}

TEST_P(MatrixTest, TheSurveySetsTheDiagonalApartAndShowsANan) {
  constexpr Size n = 301;
  Array<Scalar> a(n, n, 5);
  parts_at(&a(n - 1, 0))[scalar_parts - 1] = NAN;
  for (const auto& [first, rows] : {std::pair<Size, Size>{0, n}, {0, 100}, {101, 3}, {150, n - 150}}) {
    Array<Real> survey(4, rows, 6, rows);
    double* const arrays = survey.send(runtime()).data;
    backend().dense->survey_rows(
        a.send(runtime()).transposed().block(first, 0, rows, n), first,
        {.diagonal = arrays, .largest = arrays + rows, .sum = arrays + 2 * rows, .squares = arrays + 3 * rows});
    const Array<Real> found = survey.fetch();
    EXPECT_EQ(std::isnan(found(2, 0)), first == 0);
    for (Size i = std::max<Size>(first, 1); i < first + rows; ++i) {
      double largest = 0, sum = 0, squares = 0;
      for (Size j = 0; j < n; ++j) {
        largest = std::max(largest, j == i ? 0 : abs(a(j, i)));
        sum += j == i ? 0 : abs(a(j, i));
        squares += j == i ? 0 : squared_abs(a(j, i));
      }
      ASSERT_NEAR(found(0, i - first), signed_abs(a(i, i)), modulus_error(abs(a(i, i))));
      ASSERT_NEAR(found(1, i - first), largest, modulus_error(largest));
      ASSERT_NEAR(found(2, i - first), sum, 1e-11);
      ASSERT_NEAR(found(3, i - first), squares, 1e-11);
    }
  }
}

TEST_P(MatrixTest, NarrowingRescuesAColumnFarBelowTheRangeAndPadsWithTheIdentity) {
  constexpr Size n = 70, padded = 75;
  Array<Scalar> a(n, n, 7);
  for (Size j = 0; j < n; ++j) {
    for (Size i = 0; i < n; ++i) a(j, i) = times_two_to(a(j, i), j == 3 ? -700 : 700);
  }
  Array<Scalar32> w(padded, padded, 8);
  const std::vector<std::int32_t> exponents(n, -702);
  const Buffer<std::int32_t> rows(runtime(), exponents, "row exponents"), columns(runtime(), n, "column exponents");
  WorkingKernels<Scalar32> kernels;
  backend().dense->make(n, kernels);
  kernels.conversions->narrow(a.send(runtime()).transposed(), {rows.data(), columns.data()}, w.send(runtime()));

  const Array<Scalar32> found = w.fetch();
  const std::vector<std::int32_t> chosen = columns.to_host();
  EXPECT_EQ(chosen[2], 0);
  EXPECT_NEAR(chosen[3], 1400, 1);
  for (Size j = 0; j < padded; ++j) {
    for (Size i = 0; i < padded; ++i) {
      ASSERT_EQ(found(j, i),
                std::max(i, j) < n ? static_cast<Scalar32>(times_two_to(a(j, i), chosen[j] - 702)) : Scalar32(i == j));
    }
  }
}

TEST_P(MatrixTest, PiecesAreScaledAsAWholeMatrixIs) {
  constexpr Size rows = 37, columns = 5;
  Array<Scalar> a(columns, rows, 7);
  const int shifts[columns] = {700, -700, 0, 690, 0};
  for (Size j = 0; j < columns; ++j) {
    for (Size i = 0; i < rows; ++i) {
      auto entry = from_parts<Scalar>(std::sin(real_part(a(j, i))), std::sin(imaginary_part(a(j, i))));
      if (i == 8 * j) parts_at(&entry)[j % scalar_parts] = -7.5;
      a(j, i) = j == 4 ? 0 : times_two_to(entry, shifts[j]);
    }
  }
  const MatrixView<const Scalar> piece = a.send(runtime()).transposed();
  const Buffer<std::int32_t> of_rows(runtime(), std::vector<std::int32_t>(rows, -703), "exponents"),
      found(runtime(), columns, "exponents");
  backend().pieces->find_column_exponents(piece, of_rows.data(), found.data());
  EXPECT_THAT(found.to_host(), testing::ElementsAre(0, -1400, -700, -10, PieceKernels::no_exponent));

  const Buffer<std::int32_t> of_columns(runtime(), std::vector<std::int32_t>{0, 1400, 700, 10, 0}, "exponents");
  Array<Scalar32> w(columns, rows, 8);
  backend().pieces->narrow(piece, of_rows.data(), of_columns.data(), w.send(runtime()));
  const Array<Scalar32> narrowed = w.fetch();
  for (Size j = 0; j < columns; ++j) {
    for (Size i = 0; i < rows; ++i)
      ASSERT_EQ(narrowed(j, i), static_cast<Scalar32>(times_two_to(a(j, i), -3 - shifts[j])));
  }
}

TEST_P(MatrixTest, PiecesAreCopiedInAnyOrderOfEntriesAndOfRows) {
  Array<Scalar32> from(9, 300, 1), to(9, 300, 2);
  const Buffer<std::int32_t> list(runtime(), std::vector<std::int32_t>{8, 0}, "rows");
  const MatrixView<Scalar32> source = from.send(runtime()), target = to.send(runtime());
  PieceKernels& pieces = *backend().pieces;
  pieces.copy(source, target.block(1, 0, 2, 300), {.from_rows = list.data()});
  pieces.copy(source.block(3, 0, 2, 300), target, {.to_rows = list.data()});
  pieces.copy(source.block(5, 0, 2, 299).transposed(), target.block(5, 0, 2, 299).transposed(), {.adds = true});
  pieces.copy(source.block(0, 0, 2, 2).transposed(), target.block(3, 0, 2, 2), {.entries = Copy::Entries::conjugates});
  pieces.copy(source.block(0, 0, 0, 300), target.block(7, 0, 0, 300));
  const Array<Scalar32> found = to.fetch();
  for (Size j = 0; j < 300; ++j) {
    for (const auto& [i, origin] : {std::pair{1, 8}, {2, 0}, {8, 3}, {0, 4}}) to(i, j) = from(origin, j);
    for (const Size i : {5, 6}) to(i, j) += j < 299 ? from(i, j) : 0;
    for (const Size i : {3, 4}) to(i, j) = j < 2 ? conjugate(from(j, i - 3)) : to(i, j);
  }
  EXPECT_TRUE(found == to);
}

MXP_ON_EVERY_TARGET(MatrixTest);

}  // namespace
}  // namespace mxp::test
