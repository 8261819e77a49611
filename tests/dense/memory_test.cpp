// The direct solver on a back end whose memory is counted and limited.
#include "api/error.hpp"
#include "problems/dense.hpp"
#include "solvers/direct/dense/direct_solver.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using DenseMemoryTest = BackendTest;

TEST_P(DenseMemoryTest, AnEscalationWithoutRoomStatesItsNeedAndTheNextMatrixIsSolved) {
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

TEST_P(DenseMemoryTest, Fp64FactorsThatWouldOnlyBeFasterAreGivenUpWithoutRoom) {
  if (GetParam().gpu) GTEST_SKIP() << "padding makes the FP32 factors as large as those that are refused";
  constexpr Size n = 200;
  const problems::DenseProblem problem("gauss", n);
  const Buffer<Scalar> a(runtime(), problem.matrix(), "matrix"), b(runtime(), problem.solution(), "b"),
      x(runtime(), n, "x");
  for (const bool has_room : {true, false}) {
    runtime().auditor = [&](Size bytes, const char* label) {
      if (!has_room && bytes >= n * n * Size{sizeof(Scalar)} && !is_workspace(bytes))
        throw Error(Error::Kind::out_of_memory, label);
    };
    dense::DirectSolver solver({backend(), n}, dense::Method::lu, {});
    solver.factorization().factor({a.data(), n, n, 1, n}, {});
    solver.factorization().count_solve(10, 1000000);
    ASSERT_TRUE(solver.factorization().prefers_fp64());
    solver.factorization().move_to_fp64_if_cheaper();
    runtime().auditor = nullptr;
    EXPECT_EQ(solver.solve(b.data(), x.data(), false), dense::Failure::none);
    EXPECT_EQ(solver.describe().properties["format"], has_room ? "fp64" : "fp32");
    EXPECT_FALSE(solver.factorization().prefers_fp64(10, 1000000));
  }
}

MXP_ON_EVERY_TARGET(DenseMemoryTest);

}  // namespace
}  // namespace mxp::test
