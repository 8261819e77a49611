// What a block of right-hand sides predicts of its steps, around a made-up solver.
#include "solvers/direct/dense/block_refinement.hpp"

#include "arrays.hpp"
#include "solvers/direct/dense/direct_solver.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using BlockRefinementTest = BackendTest;
MXP_ON_EVERY_TARGET(BlockRefinementTest);

TEST_P(BlockRefinementTest, OneSlowColumnDoesNotSetThePrediction) {
  constexpr Size n = 40, columns = 5;
  Array<Scalar> identity(n, n, 1), b(columns, n, 2), x(columns, n, 3);
  for (Size k = 0; k < n * n; ++k) identity(k / n, k % n) = k / n == k % n;
  dense::DirectSolver solver({backend(), n}, dense::Method::lu, {});
  ASSERT_EQ(solver.factorization().factor(identity.send(runtime()).transposed(), {}), dense::Failure::none);

  const auto leave_an_error = [&](MatrixView<const Scalar> r, MatrixView<Scalar> d) {
    for (Size k = 0; k < columns; ++k)
      backend().vectors->scale(n, k == 0 ? 1 - 0.25 : 1 - 1e-3, r.data + k * r.column_stride,
                               d.data + k * d.column_stride);
  };
  double predicted = 0;
  const auto note = [&](int steps, double steps_to_go) { return (predicted = steps + steps_to_go) > 0; };
  EXPECT_TRUE(refine_block(solver.matrix(false), leave_an_error, true, b.send(runtime()).transposed(),
                           x.send(runtime()).transposed(), note)
                  .is_abandoned);
  EXPECT_EQ(predicted, 6) << "three digits a step, where the slow column takes 27 steps";
}

}  // namespace
}  // namespace mxp::test
