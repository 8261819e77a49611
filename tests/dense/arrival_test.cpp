// LU of a matrix that is still being uploaded, at an order far below those that get it by default.
#include "arrays.hpp"
#include "solvers/direct/dense/factorization.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

class ArrivalTest : public BackendTest {
 protected:
  static constexpr Size order = 700;

  /// Gaussian, with rows of very different sizes. The array is the transpose.
  static Array<Scalar> matrix() {
    Array<Scalar> t(order, order, 1);
    for (Size k = 0; k < order * order; ++k)
      t(k / order, k % order) *= std::ldexp(1.0, static_cast<int>(k % order % 90));
    return t;
  }
  static MatrixView<const Scalar> view_of(Array<Scalar>& t) { return {&t(0, 0), order, order, 1, &t(1, 0) - &t(0, 0)}; }
};
MXP_ON_EVERY_TARGET(ArrivalTest);

TEST_P(ArrivalTest, TheFactorsAreThoseOfTheUploadedMatrix) {
  Array<Scalar> t = matrix(), exact(1, order, 2), x(1, order, 3);
  const Buffer<Scalar> copy(runtime(), order * order, "matrix");
  const MatrixView<Scalar> a{copy.data(), order, order, 1, order};
  RowLayout layout(backend(), order);
  const auto factors = dense::make_factors(layout, {}, false);
  dense::ArrivingMatrix arriving(backend(), view_of(t));
  arriving.set_destination(a, 256);
  ASSERT_TRUE(factors->factor(a, arriving.guess(), {.blocking = {.outer_width = 128}, .arriving = &arriving}));

  const std::vector<Scalar> uploaded = copy.to_host();
  for (Size i = 0; i < order; ++i) {
    x(0, i) = 0;
    for (Size j = 0; j < order; ++j) {
      ASSERT_EQ(uploaded[i + j * order], t(j, i));
      x(0, i) += t(j, i) * exact(0, j);
    }
  }
  const MatrixView<Scalar> solution = x.send(runtime()).transposed();
  factors->solve(solution, solution, false);
  const Array<Scalar> found = x.fetch();
  Worst error;
  for (Size i = 0; i < order; ++i) error(found(0, i) - exact(0, i));
  EXPECT_LE(error.value, 1e-2);
}

TEST_P(ArrivalTest, TheSampleShowsUnevenColumnsAndTheSurveyShowsWhatItMissed) {
  const auto verdicts = [&](Array<Scalar> t) {
    RowLayout layout(backend(), order);
    const dense::ArrivingMatrix arriving(backend(), view_of(t));
    const dense::MatrixSurvey survey = survey_matrix(layout, t.send(runtime()).transposed(), dense::Mirror::nothing);
    EXPECT_LE(arriving.guess().evidence.interaction, survey.evidence.interaction);
    return std::pair(arriving.has_even_columns(), arriving.was_guess_right(survey));
  };
  EXPECT_EQ(verdicts(matrix()), std::pair(true, true));
  Array<Scalar> small_column = matrix(), outlier = matrix();
  for (Size i = 0; i < order; ++i) small_column(5, i) *= 1e-3;
  outlier(5, 90) = 1e3;
  EXPECT_EQ(verdicts(std::move(small_column)), std::pair(false, true));
  EXPECT_EQ(verdicts(std::move(outlier)), std::pair(true, false));
}

}  // namespace
}  // namespace mxp::test
