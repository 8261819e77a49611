// The direct solver on a back end whose memory is counted and limited.
#include "api/error.hpp"
#include "problems/dense.hpp"
#include "solvers/direct/dense/direct_solver.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using DenseMemoryTest = BackendTest;

TEST_P(DenseMemoryTest, AClimbWithoutRoomStatesItsNeedAndTheNextMatrixIsSolved) {
  constexpr Size n = has_complex_scalars ? 1792 : 768;  // so that the scratch of the products is a small part
  constexpr Size limit = scalar_parts * (8 * n * n + 15 * n * n / 2);
  Size held = 0;
  runtime().auditor = [&](Size bytes, const char* label) {
    if (is_workspace(bytes)) return;
    if (held + bytes > limit) throw Error(Error::Kind::out_of_memory, bytes, " bytes are needed for the ", label);
    held += bytes;
  };
  {
    dense::DirectSolver solver({backend(), n}, dense::Method::lu, {});
    const auto solve = [&](const problems::DenseProblem& problem) {
      const Buffer<Scalar> a(runtime(), problem.matrix(), "matrix"), b(runtime(), problem.solution(), "b"),
          x(runtime(), n, "x");
      solver.factorization().factor({a.data(), n, n, 1, n}, {});
      return solver.solve(b.data(), x.data(), false);
    };
    EXPECT_THAT(
        [&] {
          solve({"graded", n, 1e11});
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("needed for the FP64 factors")));
    EXPECT_EQ(solve({"gauss", n}), dense::Failure::none);
  }
  runtime().auditor = nullptr;
  EXPECT_EQ(held, 0);
}

MXP_ON_EVERY_TARGET(DenseMemoryTest);

}  // namespace
}  // namespace mxp::test
