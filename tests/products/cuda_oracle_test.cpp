// The codecs against the host conversions in CUDA's headers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include "formats/number.hpp"
#include "products/boundaries.hpp"

namespace mxp::test {
namespace {

/// `oracle` rounds an FP64 number directly, so it serves FP32 input too.
template <Element element, class Oracle>
void expect_agreement(Oracle oracle) {
  for (const float x : boundaries_of<float>(encoding_of(element))) ASSERT_EQ(Number<element>(x).bits, oracle(x)) << x;
  for (const double x : boundaries_of<double>(encoding_of(element))) ASSERT_EQ(Number<element>(x).bits, oracle(x)) << x;
}

TEST(Encoding, AgreesWithTheToolkitAtEveryTieAndItsNeighbours) {
  expect_agreement<Element::fp16>([](double x) { return __half_raw(__double2half(x)).x; });
  expect_agreement<Element::bf16>([](double x) { return __nv_bfloat16_raw(__double2bfloat16(x)).x; });
  expect_agreement<Element::e4m3>([](double x) { return __nv_cvt_double_to_fp8(x, __NV_SATFINITE, __NV_E4M3); });
  expect_agreement<Element::e5m2>([](double x) { return __nv_cvt_double_to_fp8(x, __NV_SATFINITE, __NV_E5M2); });
  expect_agreement<Element::e2m3>([](double x) { return __nv_cvt_double_to_fp6(x, __NV_E2M3, cudaRoundNearest); });
  expect_agreement<Element::e3m2>([](double x) { return __nv_cvt_double_to_fp6(x, __NV_E3M2, cudaRoundNearest); });
  expect_agreement<Element::e2m1>([](double x) { return __nv_cvt_double_to_fp4(x, __NV_E2M1, cudaRoundNearest); });
}

TEST(MxScale, AgreesWithTheToolkit) {
  for (int exponent = -127; exponent <= 127; ++exponent) {
    EXPECT_EQ(E8m0::from_exponent(exponent).bits,
              __nv_cvt_double_to_e8m0(std::ldexp(1.0, exponent), __NV_SATFINITE, cudaRoundZero));
  }
}

}  // namespace
}  // namespace mxp::test
