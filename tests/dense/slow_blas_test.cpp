// With a slow BLAS preloaded, the factorizations run on the plugin's own loops.
#include <cstdlib>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

using SlowBlasTest = DenseTest;

TEST_P(SlowBlasTest, EveryPrecisionAndVectorUnitDoesWithoutIt) {
  if (!std::getenv("PETSCMXP_SLOW_BLAS") || GetParam().gpu || GetParam().is_portable()) GTEST_SKIP();
  if (backend().device.vector_unit == VectorUnit::none) GTEST_SKIP();
  for (const char* unit : {"avx2", "avx512"}) {
    for (const char* format : {"fp32", "fp64"}) {
      for (const auto& [problem, pc] : {std::pair{"gauss", "mxplu"}, {"matern", "mxpcholesky"}}) {
        const Entries a(problem, 613);
        const Scoped<KSP> ksp = expect_solved(
            a, text("-ksp_type mxpir -pc_type ", pc, " -pc_mxp_format ", format, " -mxp_x86_max_vector_unit ", unit));
        EXPECT_TRUE(has_properties(ksp, "pc.updates=1 pc.update.0.kernel=x86"));
        EXPECT_LE(expect_solved(ksp, a, true).iterations, 5);
        const Vector b = random_vector(5 * a.n);
        const Scoped<Mat> x = make_block(a.n, 5, b);
        ok(KSPMatSolve(ksp, make_block(a.n, 5, b), x));
        expect_block_solved(a, b, x);
      }
    }
  }
}

MXP_ON_EVERY_TARGET(SlowBlasTest);

}  // namespace
}  // namespace mxp::test
