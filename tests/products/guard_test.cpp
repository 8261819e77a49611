// The guards of the dense products, on described devices.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/error.hpp"
#include "dispatch/limits.hpp"
#include "dispatch/products.hpp"

namespace mxp::dispatch {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Device gpu(int capability) {
  return {.kind = DeviceKind::cuda, .capability = capability, .multiprocessors = 132, .is_hopper = capability == 90};
}

const Device cpu{.has_blas = true};

ProductProblem problem(Format format, Scaling scaling = Scaling::automatic) {
  return {choose_packing(format, scaling, format == Format::fp64), 8192, 8192, 8192};
}

Engine engine(const Device& device, const ProductProblem& asked, Kernels kernels = Kernels::automatic) {
  return choose_product(device, {.kernels = kernels}, asked).engine;
}

TEST(ProductGuard, FollowsTheTiers) {
  const std::pair<Format, int> tiers[] = {{Format::fp16, 70},       {Format::fp16x2, 70},     {Format::mxfp4, 75},
                                          {Format::mxfp6_e2m3, 75}, {Format::mxfp6_e3m2, 75}, {Format::mxint8, 75},
                                          {Format::bf16, 80},       {Format::tf32, 80},       {Format::e4m3, 89},
                                          {Format::e5m2, 89},       {Format::mxfp8, 89}};
  for (const auto& [format, tier] : tiers) {
    for (const int capability : {61, 70, 75, 80, 86, 89, 90, 100, 120}) {
      SCOPED_TRACE(text(name_of(format), " on ", capability));
      ProductProblem asked = problem(format);
      asked.may_fall_back = true;
      const ProductPath path = choose_product(gpu(capability), {}, asked).path;
      EXPECT_EQ(path.format, capability >= tier ? format : Format::fp32);
      EXPECT_EQ(path.tensor_cores, capability >= tier);
      if (capability < tier) {
        EXPECT_STREQ(path.kernel, "cuBLASLt");
        EXPECT_THAT(path.reason, HasSubstr("no Tensor Cores"));
      }
    }
  }
}

TEST(ProductGuard, RefusesAFormatAboveTheTierUnlessItMayFallBack) {
  const auto refused =
      ThrowsMessage<Error>(HasSubstr("e4m3 products need compute capability 8.9, and the GPU runs as 8.0"));
  ProductProblem asked = problem(Format::e4m3);
  EXPECT_THAT([&] { engine(gpu(80), asked); }, refused);
  EXPECT_EQ(engine(gpu(80), asked, Kernels::portable), Engine::kokkos);
  asked.is_packed = asked.may_fall_back = true;
  EXPECT_THAT([&] { engine(gpu(80), asked); }, refused);
}

TEST(ProductGuard, GivesInnerScalesToTheOwnKernels) {
  for (const Format format : {Format::fp16, Format::e4m3, Format::mxfp8}) {
    EXPECT_EQ(engine(gpu(89), problem(format, Scaling::tile)), Engine::mma);
    EXPECT_EQ(engine(gpu(90), problem(format, Scaling::tile)), Engine::wgmma);
    EXPECT_EQ(engine(gpu(100), problem(format, Scaling::tile)), Engine::mma);
  }
  EXPECT_EQ(engine(gpu(89), problem(Format::mxfp4)), Engine::mma);
  EXPECT_EQ(engine(gpu(90), problem(Format::mxfp4)), Engine::widening_wgmma);
  EXPECT_EQ(engine(gpu(70), problem(Format::fp16, Scaling::tile)), Engine::kokkos);
  EXPECT_THROW(engine(gpu(70), problem(Format::fp16, Scaling::tile), Kernels::specialized), Error);
}

TEST(ProductGuard, RunsWgmmaOnHopperAlone) {
  Device capped_hopper = gpu(90), capped_blackwell = gpu(100);
  capped_hopper.capability = 89;
  capped_blackwell.capability = 90;
  EXPECT_EQ(engine(capped_hopper, problem(Format::fp16, Scaling::tile)), Engine::mma);
  EXPECT_EQ(engine(capped_blackwell, problem(Format::fp16, Scaling::tile)), Engine::mma);
}

TEST(ProductGuard, AsksCublasltForRowAndColumnScalesOnHopperAlone) {
  const ProductProblem asked = problem(Format::e4m3, Scaling::vector);
  EXPECT_EQ(engine(gpu(90), asked), Engine::cublaslt);
  for (const int later : {100, 120}) EXPECT_EQ(engine(limited(gpu(later), {.max_capability = 90}), asked), Engine::mma);
}

TEST(ProductGuard, NeverChoosesTheFp8MmaThatAnOldCompilerLacks) {
  for (const int limit : {89, 90, 0}) {
    for (const int capability : {89, 90, 100}) {
      Device device = gpu(capability);
      device.has_fp8_mma = false;
      device = limited(device, {.max_capability = limit});
      const bool has_wgmma = capability == 90 && limit != 89;
      for (const Format format : {Format::e4m3, Format::e5m2, Format::mxfp8}) {
        SCOPED_TRACE(text(name_of(format), " on ", capability, " limited to ", limit));
        ProductProblem asked = problem(format, Scaling::tile);
        if (has_wgmma) {
          EXPECT_EQ(engine(device, asked), Engine::wgmma);
          continue;
        }
        EXPECT_THAT([&] { engine(device, asked); }, ThrowsMessage<Error>(HasSubstr("CUDA 12.4 or later")));
        asked.may_fall_back = true;
        EXPECT_EQ(choose_product(device, {}, asked).path.format, Format::fp32);
      }
    }
  }
}

TEST(DeviceFeatures, FollowTheCapability) {
  const std::pair<int, Features> table[] = {
      {60, {.fast_fp64 = true}},
      {70, {.fp16_products = true, .fast_fp64 = true}},
      {86, {.fp16_products = true, .bf16_products = true}},
      {89, {.fp16_products = true, .bf16_products = true, .fp8_products = true}},
      {90, {true, true, true, true, true, true}},
      {120, {.fp16_products = true, .bf16_products = true, .fp8_products = true, .overlapped_kernels = true}}};
  for (const auto& [capability, features] : table) {
    EXPECT_TRUE(limited(gpu(capability), {}).features == features) << capability;
    EXPECT_TRUE(limited(gpu(121), {.max_capability = capability}).features == features) << "limited to " << capability;
  }
  EXPECT_TRUE(limited(cpu, {.max_capability = 90}).features == Features{});
  EXPECT_FALSE(cuda_features(89, false).fp8_products);
  EXPECT_TRUE(cuda_features(90, false).fp8_products);
}

TEST(ProductGuard, PrefersCublasltWhereItHasTheScales) {
  for (const Format format :
       {Format::fp64, Format::fp32, Format::fp16x2, Format::tf32, Format::fp16, Format::bf16, Format::e4m3}) {
    EXPECT_EQ(engine(gpu(90), problem(format)), Engine::cublaslt) << name_of(format);
  }
  EXPECT_EQ(engine(gpu(90), problem(Format::fp16, Scaling::vector)), Engine::wgmma);
  EXPECT_EQ(engine(gpu(90), problem(Format::e5m2, Scaling::uniform)), Engine::wgmma);
  EXPECT_EQ(engine(gpu(89), problem(Format::e4m3, Scaling::vector)), Engine::mma);
}

TEST(ProductGuard, KeepsRaggedShapesOnTensorCores) {
  ProductProblem asked = problem(Format::fp16);
  asked.columns = 8191;
  asked.is_aligned = false;
  EXPECT_EQ(engine(gpu(90), asked), Engine::wgmma);
  EXPECT_EQ(engine(gpu(80), asked), Engine::mma);
}

TEST(ProductGuard, ChoosesTheTileByShape) {
  ProductProblem asked = problem(Format::e4m3, Scaling::tile);
  EXPECT_EQ(choose_product(gpu(90), {}, asked).tile_rows, 192);
  asked.rows = asked.columns = 1024;
  EXPECT_EQ(choose_product(gpu(90), {}, asked).tile_rows, 128);
}

TEST(ProductGuard, SplitsSmallTwoTermProductsInTheirOwnKernel) {
  ProductProblem asked = problem(Format::fp16x2);
  asked.may_rescale = true;
  EXPECT_EQ(engine(gpu(90), asked), Engine::cublaslt);
  asked.columns = asked.depth = 256;
  EXPECT_EQ(engine(gpu(90), asked), Engine::splitting_wgmma);
  EXPECT_EQ(choose_product(gpu(90), {}, asked).path.scaling, Scaling::tile);
  EXPECT_EQ(engine(gpu(89), asked), Engine::cublaslt);
  asked.may_rescale = false;
  EXPECT_EQ(engine(gpu(90), asked), Engine::cublaslt);
}

TEST(ProductGuard, EmulatesEveryFormatOnACpuAndSaysSo) {
  for (const Format format : all_formats) {
    EXPECT_EQ(engine(cpu, problem(format)), Engine::blas);
    EXPECT_EQ(engine(Device{}, problem(format)), Engine::kokkos);
    EXPECT_THROW(engine(Device{}, problem(format), Kernels::specialized), Error);
    for (const Device& device : {cpu, gpu(90)}) {
      const ProductPlan plan = choose_product(device, {.kernels = Kernels::portable}, problem(format));
      EXPECT_EQ(plan.engine, Engine::kokkos);
      EXPECT_EQ(plan.path.format, format);
      EXPECT_FALSE(plan.path.tensor_cores);
    }
    EXPECT_FALSE(choose_product(cpu, {}, problem(format)).path.tensor_cores);
  }
}

}  // namespace
}  // namespace mxp::dispatch
