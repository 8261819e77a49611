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
    dense::Elimination<Scalar32> elimination(*kernels.blocks, updates, order, {.outer_width = width});

    Array<Scalar32> w(order, order, 1);
    for (Size i = 0; i < order; ++i) {
      for (Size j = 0; j < order; ++j)
        w(i, j) = i == j ? static_cast<Scalar32>(2 * phase(static_cast<double>(i))) : w(i, j) / 64;
    }
    const MatrixView<Scalar32> factors = w.send(runtime);
    for (const bool is_l : {true, false}) {
      const dense::InvertedBlocks blocks(backend(), elimination, {factors, is_l, is_l}, width);
      const auto entry = [&](Size i, Size j) { return i == j ? (is_l ? 1 : w(i, j)) : (i > j) == is_l ? w(i, j) : 0; };
      for (const bool transposed : {false, true}) {
        Array<Scalar32> b(order, columns, 2), room(order, columns, 3);
        blocks.solve(transposed, b.send(runtime), room.send(runtime));
        const Array<Scalar32> x = room.fetch();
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
