#include "solvers/direct/dense/inverted_blocks.hpp"

#include "arrays.hpp"
#include "formats/integers.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using InvertedBlocksTest = BackendTest;
MXP_ON_EVERY_TARGET(InvertedBlocksTest);

TEST_P(InvertedBlocksTest, BothTrianglesAndTheirTransposesAreSolved) {
  constexpr Size width = 256, columns = 8;
  Runtime& runtime = backend().runtime;
  for (const Size least_order : {200, 512, 1100}) {
    WorkingKernels<Scalar32> kernels;
    backend().dense->make(least_order, kernels);
    const Size order = round_up(least_order, kernels.blocks->granule());
    dense::Updates<Scalar32> updates(backend(), {});

    Array<Scalar32> w(order, order, 1);
    for (Size i = 0; i < order; ++i) {
      for (Size j = 0; j < order; ++j)
        w(i, j) = i == j ? static_cast<Scalar32>(2 * phase(static_cast<double>(i))) : w(i, j) / 64;
    }
    const MatrixView<Scalar32> factors = w.send(runtime);
    for (const bool is_l : {true, false}) {
      const Triangle<Scalar32> t{factors, is_l, is_l};
      const dense::InvertedBlocks blocks(backend(), updates, t, width);
      const auto entry = [&](Size i, Size j) { return i == j ? (is_l ? 1 : w(i, j)) : (i > j) == is_l ? w(i, j) : 0; };
      for (const bool transposed : {false, true}) {
        Array<Scalar32> b(order, columns, 2), room(order, columns, 3);
        blocks.solve(transposed, b.send(runtime), room.send(runtime));
        Array<Scalar32> x = room.fetch(), vector(order, 1, 4, 1);
        for (Size i = 0; i < order; ++i) vector(i, 0) = b(i, 0);
        kernels.blocks->solve_vector(transposed ? t.transposed() : t, vector.send(runtime).data, blocks.inverses());
        const Array<Scalar32> first = vector.fetch();
        for (Size i = 0; i < order; ++i) x(i, 0) = first(i, 0);
        Worst residual;
        for (Size i = 0; i < order; ++i) {
          for (Size k = 0; k < columns; ++k) {
            Scalar sum = -b(i, k);
            for (Size j = 0; j < order; ++j) sum += Scalar{transposed ? entry(j, i) : entry(i, j)} * x(j, k);
            residual(sum);
          }
        }
        EXPECT_LE(residual.value, 2e-5) << "order " << order << (is_l ? ", L" : ", U") << (transposed ? "^T" : "");
      }
    }
  }
}

}  // namespace
}  // namespace mxp::test
