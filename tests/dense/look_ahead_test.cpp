// The factorizations of large matrices on a GPU, on matrices far smaller than those that get them by default.
#include "solvers/direct/dense/look_ahead.hpp"

#include "api/error.hpp"
#include "arrays.hpp"
#include "solvers/direct/dense/unpivoted.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

constexpr Size order = 896, outer_width = 256;  // so that the last panel is narrower
constexpr LookAheadPlan plan{.searched_rows = 512, .inner_width = 128, .inverted_width = 128, .work_aside = 1e6};

class LookAheadTest : public BackendTest {
 protected:
  struct Factored {
    dense::OuterRecord record;
    PanelReport report;
    double error = 0;  ///< the largest among some entries of P A - L U
    double largest_multiplier = 0;
  };

  BlockOperations<Scalar32>& blocks() {
    if (!kernels_.blocks) backend().dense->make(order, kernels_);
    return *kernels_.blocks;
  }

  /// A Gaussian matrix of the given deviation, plus a diagonal.
  static Array<Scalar32> matrix(float deviation, float diagonal, unsigned seed = 1) {
    Array<Scalar32> a(order, order, seed);
    for (Size i = 0; i < order; ++i) {
      for (Size j = 0; j < order; ++j) a(i, j) = i == j && diagonal > 0 ? diagonal : deviation * a(i, j);
    }
    return a;
  }

  /// By Cholesky, from the upper triangle, if `pivoting` is empty, and without pivoting if it is speculative.
  Factored factor(Array<Scalar32> a, std::optional<Pivoting> pivoting, Format format = Format::fp16x2) {
    dense::Updates<Scalar32> updates(backend(), {.format = format, .solve_format = format});
    dense::Elimination<Scalar32> elimination(blocks(), updates, outer_width);
    Buffer<Scalar32> room;
    dense::LookAhead look_ahead(backend(), elimination, outer_width, plan, room);
    const Buffer<std::int32_t> pivots(runtime(), std::vector<std::int32_t>(order), "pivots");
    const Buffer<PanelReport> report(runtime(), 1, "report");
    dense::UnpivotedElimination unpivoted(
        backend(), elimination, outer_width,
        {.inverted_width = format == Format::fp16 ? outer_width : plan.inverted_width});
    const bool searches = pivoting == Pivoting::partial;
    searches   ? look_ahead.factor_lu(a.send(runtime()), pivots.data(), report.data())
    : pivoting ? unpivoted.factor_lu(a.send(runtime()), pivots.data(), report.data())
               : unpivoted.factor_cholesky(a.send(runtime()), report.data());

    const Array<Scalar32> f = a.fetch();
    const std::vector<std::int32_t> distances = pivots.to_host();
    for (Size j = 0; j < order; ++j) a.swap_rows(j, j + distances[j]);
    const auto l = [&](Size i, Size k) -> Scalar { return !pivoting ? conjugate(f(k, i)) : i == k ? 1 : f(i, k); };
    Worst error, multiplier;
    for (Size i = 0; i < order; ++i) {
      for (Size j = pivoting ? i % 13 : i; j < order; j += 13) {
        Scalar sum = -a(i, j);
        for (Size k = 0; k <= std::min(i, j); ++k) sum += l(i, k) * f(k, j);
        error(sum);
      }
      for (Size k = 0; k < i; ++k) multiplier(largest_part(l(i, k)));
    }
    return {searches ? look_ahead.record() : unpivoted.record(), read_back(runtime(), report.data()), error.value,
            multiplier.value};
  }

  /// Of points on a line, in no order.
  static Array<Scalar32> kernel_matrix(double nugget) {
    Array<Scalar32> a(order, order, 1);
    const auto point = [](Size i) { return std::fmod(0.618034 * static_cast<double>(i), 1.0); };
    for (Size i = 0; i < order; ++i) {
      for (Size j = 0; j < order; ++j) {
        const double r = 5 * std::abs(point(i) - point(j));
        a(i, j) = static_cast<Scalar32>(phase(static_cast<double>(i - j)) * (1 + r) * std::exp(-r) + (i == j) * nugget);
      }
    }
    return a;
  }

 private:
  WorkingKernels<Scalar32> kernels_;
};
MXP_ON_EVERY_TARGET(LookAheadTest);

TEST_P(LookAheadTest, AGaussianMatrixFindsItsPivotsInTheLeadingRows) {
  const Factored lu = factor(matrix(0.25F, 0), Pivoting::partial);
  EXPECT_EQ(lu.record.threshold_panels, 2);
  EXPECT_EQ(lu.record.restored_panels, 0);
  EXPECT_EQ(lu.record.solves_by_inverses, 5);
  EXPECT_THAT(lu.largest_multiplier, testing::AllOf(testing::Gt(1.001), testing::Le(4)));
  EXPECT_LE(lu.error, 3e-4);
  EXPECT_FALSE(lu.report.broke_down);
}

TEST_P(LookAheadTest, APanelWhosePivotsLieFurtherDownIsRestored) {
  for (const float deviation : {1e-3F, 0.0F}) {  // without which the leading rows are singular
    for (const Size row : {7, 300}) {
      Array<Scalar32> a = matrix(deviation, 1);
      a.swap_rows(row, order - 1);
      const Factored lu = factor(std::move(a), Pivoting::partial);
      EXPECT_EQ(lu.record.threshold_panels, row / outer_width);
      EXPECT_EQ(lu.record.restored_panels, 1);
      EXPECT_LE(lu.largest_multiplier, 0.01);
      EXPECT_LE(lu.error, 2e-6);
      EXPECT_FALSE(lu.report.broke_down);
    }
  }
}

TEST_P(LookAheadTest, WithoutPivotingALargeMultiplierAnywhereIsABreakdown) {
  for (const auto& [i, j] : {std::pair<Size, Size>{9, 7}, {order - 1, 7}, {600, 300}, {order - 1, order - 2}}) {
    const auto with_multiplier = [&, i = i, j = j](float multiplier) {
      Array<Scalar32> a = matrix(1e-3F, 1);
      a(i, j) = multiplier;
      return factor(std::move(a), Pivoting::speculative);
    };
    const Factored lu = with_multiplier(3);
    EXPECT_FALSE(lu.report.broke_down) << i;
    EXPECT_EQ(lu.report.unpivoted, order / blocks().block_width());
    EXPECT_LE(lu.error, 3e-6) << i;
    EXPECT_TRUE(with_multiplier(5).report.broke_down) << i;
  }
}

TEST_P(LookAheadTest, UpdatesInOneTermAreAppliedInPairs) {
  for (const std::optional<Pivoting> pivoting : {std::optional(Pivoting::speculative), std::optional<Pivoting>()}) {
    const Factored wide = factor(matrix(0.005F, 0.7F), pivoting),
                   narrow = factor(matrix(0.005F, 0.7F), pivoting, Format::fp16);
    EXPECT_EQ(wide.record.paired_updates, 0);
    EXPECT_EQ(narrow.record.paired_updates, 1);
    EXPECT_LE(wide.error, 2e-6);
    EXPECT_LE(narrow.error, 2e-5) << "an update that is left out would leave 1e-3";
  }
}

TEST_P(LookAheadTest, ASingularOrNonFiniteColumnIsReported) {
  for (const float entry : {0.0F, NAN}) {
    Array<Scalar32> a = matrix(0.25F, 0);
    for (Size i = 0; i < order; ++i) a(i, 300) = entry;
    EXPECT_TRUE(factor(std::move(a), Pivoting::partial).report.broke_down) << entry;
  }
}

TEST_P(LookAheadTest, CholeskyInvertsOnlyBlocksThatAreWellConditioned) {
  const Factored easy = factor(matrix(0.005F, 1), std::nullopt), hard = factor(kernel_matrix(1e-3), std::nullopt);
  EXPECT_EQ(easy.record.solves_by_inverses, 3);
  EXPECT_EQ(hard.record.solves_by_inverses, 2) << "the first panel leaves little but the diagonal";
  EXPECT_LE(std::max(easy.error, hard.error), 5e-6);
  EXPECT_FALSE(easy.report.broke_down || hard.report.broke_down);
}

TEST_P(LookAheadTest, TheConditionOfUncoupledGroupsCountsToo) {
  Array<Scalar32> a = kernel_matrix(1e-3);
  const auto group = [](Size i) { return i < outer_width ? i / (outer_width / 2) : i % 2; };
  for (Size i = 0; i < order; ++i) {
    for (Size j = 0; j < order; ++j) a(i, j) = group(i) == group(j) ? a(i, j) : 0;
  }
  const Factored cholesky = factor(std::move(a), std::nullopt);
  EXPECT_EQ(cholesky.record.solves_by_inverses, 2);
  EXPECT_LE(cholesky.error, 5e-6);
}

TEST_P(LookAheadTest, TheWholeDeviceIsBackAfterAShortageOfMemory) {
  const Size width = blocks().panel_width(30000);
  int inversions = 0;
  runtime().auditor = [&](Size bytes, const char* label) {
    if (bytes > 0 && std::string_view(label) == "inverses of diagonal blocks" && ++inversions == 3)
      throw Error(Error::Kind::out_of_memory, label);
  };
  EXPECT_THROW(factor(matrix(0.25F, 0), Pivoting::partial), Error);
  runtime().auditor = nullptr;
  EXPECT_EQ(blocks().panel_width(30000), width);
  EXPECT_LE(factor(matrix(0.005F, 1), std::nullopt).error, 5e-6);
}

TEST_P(LookAheadTest, LuDoesNotInvertAnIllConditionedBlockOfU) {
  const Factored lu = factor(kernel_matrix(1e-3), Pivoting::partial);
  EXPECT_LT(lu.record.solves_by_inverses, lu.record.solves);
  EXPECT_LE(lu.error, 5e-6);
}

TEST_P(LookAheadTest, AnUpdateThatIsSmallBesideAnEarlierOneRunsInANarrowerFormat) {
  if (GetParam().gpu && !backend().device.features.fp8_products) GTEST_SKIP() << "it would fall back to FP32";
  constexpr Size n = 1024;
  Array<Scalar32> a(n, n, 1), c(n, n, 2);
  const MatrixView<Scalar32> operand = a.send(runtime()), target = c.send(runtime());
  const auto formats_for = [&](Format narrowest, std::initializer_list<double> sizes) {
    dense::Updates<Scalar32> updates(backend(), {.format = Format::fp16x2, .narrowest_format = narrowest});
    for (const double size : sizes) updates.eliminate(operand, operand, target, {8, 8, size});
    std::vector<Format> formats;
    for (const dense::UpdateShare& share : updates.shares()) formats.push_back(share.path.format);
    return formats;
  };
  using enum Format;
  EXPECT_THAT(formats_for(e4m3, {1e-6, 1, 2e-3}), testing::ElementsAre(fp16x2));
  EXPECT_THAT(formats_for(e4m3, {1, 5e-4, 1e-6}), testing::ElementsAre(fp16x2, fp16, e4m3));
  EXPECT_THAT(formats_for(fp16, {1, 1e-6}), testing::ElementsAre(fp16x2, fp16));
}

TEST_P(LookAheadTest, AnIndefiniteMatrixIsReportedFromAnyPanel) {
  for (const Size row : {Size{5}, Size{600}, order - 1}) {
    Array<Scalar32> a = matrix(0.005F, 1);
    a(row, row) = -1;
    EXPECT_TRUE(factor(std::move(a), std::nullopt).report.broke_down) << row;
  }
}

}  // namespace
}  // namespace mxp::test
