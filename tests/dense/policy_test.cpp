// The precision policy and the guard, on described devices.
#include <gmock/gmock.h>

#include "api/error.hpp"
#include "dispatch/dense.hpp"
#include "dispatch/limits.hpp"
#include "solvers/direct/dense/precision.hpp"

namespace mxp::dense {
namespace {

Device gpu(int capability, int multiprocessors = 132, Size shared_memory = 227 << 10) {
  return dispatch::limited({.kind = DeviceKind::cuda,
                            .capability = capability,
                            .multiprocessors = multiprocessors,
                            .shared_memory = shared_memory},
                           {});
}

constexpr Evidence dominant{.order = 32768, .coupling = 0.5, .interaction = 0.004};
constexpr Evidence second_kind{.order = 32768, .coupling = 1.5, .interaction = 0.02};
constexpr Evidence general{.order = 32768, .coupling = 1e8, .interaction = 1e6};

std::vector<Format> policy(const Device& device, const Evidence& evidence, bool fp64_fits = true,
                           Settings settings = {}) {
  const PrecisionPolicy precisions(device, settings, Method::lu, evidence);
  std::vector<Format> formats{precisions.first().format};
  while (const auto next = precisions.after(formats.back(), fp64_fits)) formats.push_back(*next);
  return formats;
}

using enum Format;
using testing::ElementsAre;

TEST(PrecisionPolicy, StartsAsLowAsTheDiagonalAndTheDeviceAllow) {
  EXPECT_THAT(policy(gpu(90), dominant), ElementsAre(e4m3, fp16, fp16x2, fp64));
  EXPECT_THAT(policy(gpu(80), dominant), ElementsAre(fp16, fp16x2, fp64));
  EXPECT_THAT(policy(gpu(90), second_kind), ElementsAre(fp16, fp16x2, fp64));
  EXPECT_THAT(policy(gpu(90), general), ElementsAre(fp16x2, fp64));
  EXPECT_THAT(policy(gpu(90), {.order = 500}), ElementsAre(fp32, fp64));
  EXPECT_THAT(policy(gpu(90), dominant, true, {.kernels = Kernels::portable}), ElementsAre(fp32, fp64));
  EXPECT_THAT(policy({}, dominant), ElementsAre(fp32, fp64));
}

TEST(PrecisionPolicy, TriesFp32WhereFp64IsSlowOrDoesNotFit) {
  EXPECT_THAT(policy(gpu(89), general), ElementsAre(fp16x2, fp32, fp64));
  EXPECT_THAT(policy(gpu(90), general, false), ElementsAre(fp16x2, fp32, fp64));
}

TEST(PrecisionPolicy, SpeculatesOnlyOnAStrongDiagonal) {
  EXPECT_EQ(PrecisionPolicy(gpu(90), {}, Method::lu, second_kind).pivoting(), Pivoting::speculative);
  EXPECT_EQ(PrecisionPolicy(gpu(90), {}, Method::lu, general).pivoting(), Pivoting::partial);
}

TEST(PrecisionPolicy, LuTakesAWeakerDiagonalForFp16ThanCholeskyDoes) {
  constexpr Evidence oscillatory{.order = 32768, .coupling = 100, .interaction = 1.4};
  const PrecisionPolicy lu(gpu(90), {}, Method::lu, oscillatory);
  EXPECT_EQ(lu.first().format, fp16);
  EXPECT_EQ(lu.pivoting(), Pivoting::speculative);
  EXPECT_EQ(PrecisionPolicy(gpu(90), {}, Method::cholesky, oscillatory).first().format, fp16x2);
  EXPECT_EQ(policy(gpu(90), {.order = 32768, .coupling = 100, .interaction = 1.6}).front(), fp16x2);
}

TEST(PrecisionPolicy, Fp64FactorsRepayOnlyManyStepsOnManyColumns) {
  const auto excess = [](const Device& device, Size order, Format format, int steps, Size columns) {
    return PrecisionPolicy(device, {}, Method::lu, {.order = order}).excess_over_fp64(format, steps, columns);
  };
  EXPECT_LT(excess({}, 5000, fp32, 3, 100000), 0);
  EXPECT_LT(excess({}, 5000, fp32, 8, 64), 1);
  EXPECT_GT(excess({}, 5000, fp32, 8, 1000), 1);
  EXPECT_LT(excess(gpu(90), 32768, fp16x2, 12, 1000), 1);
  EXPECT_GT(excess(gpu(90), 32768, fp16x2, 12, 4000), 1);
  EXPECT_LT(excess(gpu(90), 1300, fp32, 40, 3), 0.1) << "a small factorization mostly waits for its pivots";
}

TEST(DenseGuard, EveryAcceptedPanelFitsTheRegisters) {
  for (const int multiprocessors : {1, 40, 108, 132, 188}) {
    for (Size order = 128; dispatch::choose_block_operations(gpu(90, multiprocessors), {}, order).specialized;
         order += 128) {
      const int threads = dispatch::panel_block_rows(multiprocessors, order);
      ASSERT_LE(threads, dispatch::most_panel_rows(dispatch::panel_row_bytes(multiprocessors, order)));
      const int row_bytes = dispatch::panel_row_bytes(multiprocessors, order);
      const int kept = multiprocessors - dispatch::spare_multiprocessors(multiprocessors, order);
      ASSERT_LE(dispatch::panel_block_rows(kept, order), dispatch::most_panel_rows(row_bytes));
      ASSERT_LE((order + threads - 1) / threads, std::min(multiprocessors, dispatch::most_panel_blocks));
    }
  }
}

TEST(DenseGuard, DeclinesWithAReasonOrRefusesWhenForced) {
  constexpr Size largest_order = has_complex_scalars ? 65536 : 110592;
  EXPECT_TRUE(dispatch::choose_block_operations(gpu(90), {}, largest_order).specialized);
  EXPECT_THAT(dispatch::choose_block_operations(gpu(90), {}, largest_order + 1).reason,
              testing::HasSubstr("registers"));
  EXPECT_THAT(dispatch::choose_block_operations(gpu(75, 40, 64 << 10), {}, 1000).reason,
              testing::HasSubstr("shared memory"));
  Device without_cooperation = gpu(90);
  without_cooperation.has_cooperative_launch = false;
  EXPECT_FALSE(dispatch::choose_block_operations(without_cooperation, {}, 1000).specialized);
  EXPECT_THROW(dispatch::choose_block_operations({}, {.kernels = Kernels::specialized}, 1000), Error);
}

}  // namespace
}  // namespace mxp::dense
