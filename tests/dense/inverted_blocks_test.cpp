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

/// The largest entry of a b - c, for the functions of (i, j) that give their entries.
template <class A, class B, class C>
double distance_of_product(Size order, const A& a, const B& b, const C& c) {
  Worst error;
  for (Size i = 0; i < order; ++i) {
    for (Size j = i % 5; j < order; j += 5) {
      Scalar sum = -Scalar{c(i, j)};
      for (Size k = 0; k < order; ++k) sum += Scalar{a(i, k)} * Scalar{b(k, j)};
      error(sum);
    }
  }
  return error.value;
}

TEST_P(InvertedBlocksTest, ABlockIsFactoredAndItsFactorsAreInvertedAtOnce) {
  Runtime& runtime = backend().runtime;
  for (const auto& [order, width] : {std::pair<Size, Size>{128, 0}, {128, 128}, {384, 128}, {512, 256}}) {
    for (const bool is_definite : {false, true}) {
      Array<Scalar32> a(order, order, 1), of_lower(order, 256, 2, width), of_upper(order, 256, 3, width);
      for (Size i = 0; i < order; ++i) {
        for (Size j = 0; j < order; ++j) a(i, j) = i == j ? 2 + static_cast<float>(i % 3) : a(i, j) / 64;
      }
      const Buffer<std::int32_t> has_failed(runtime, std::vector<std::int32_t>{0}, "failure");
      backend().dense->factor_and_invert({a.send(runtime), is_definite, 1, has_failed.data(), width,
                                          of_lower.send(runtime).data, of_upper.send(runtime).data});
      EXPECT_EQ(has_failed.to_host()[0], 0);

      const Array<Scalar32> f = a.fetch();
      const auto l = [&](Size i, Size j) { return i < j ? 0 : i > j || is_definite ? f(i, j) : 1; };
      const auto u = [&](Size i, Size j) { return i > j ? 0 : f(i, j); };
      const auto whole = [&](Size i, Size j) { return is_definite && i > j ? conjugate(a(j, i)) : a(i, j); };
      EXPECT_LE(distance_of_product(order, l, u, whole), 1e-5) << order << (is_definite ? ", Cholesky" : ", LU");
      for (const bool is_l : {true, false}) {
        const Array<Scalar32> inverses = (is_l ? of_lower : of_upper).fetch();
        for (Size first = 0; width > 0 && first < order && (is_l || !is_definite); first += width) {
          const auto t = [&](Size i, Size j) { return is_l ? l(first + i, first + j) : u(first + j, first + i); };
          const auto x = [&](Size i, Size j) { return inverses(first + i, j); };
          EXPECT_LE(distance_of_product(width, t, x, [](Size i, Size j) { return i == j ? 1.0 : 0.0; }), 2e-6) << order;
        }
      }
    }
  }
}

TEST_P(InvertedBlocksTest, ABlockFailsWhereverItWouldNeedAnotherPivot) {
  constexpr Size order = 256;
  const auto fails = [&](bool is_definite, Size i, Size j, float entry) {
    Array<Scalar32> a(order, order, 1);
    for (Size k = 0; k < order * order; ++k) a(k / order, k % order) = k / order == k % order;
    a(i, j) = entry;
    const Buffer<std::int32_t> has_failed(runtime(), std::vector<std::int32_t>{0}, "failure");
    backend().dense->factor_and_invert({a.send(runtime()), is_definite, 1, has_failed.data()});
    return has_failed.to_host()[0] != 0;
  };
  for (const auto& [i, j] : {std::pair<Size, Size>{1, 0}, {70, 64}, {200, 3}, {255, 254}}) {
    EXPECT_FALSE(fails(false, i, j, 0.5F) || fails(false, j, i, 9) || fails(false, i, i, -1) ||
                 fails(true, j, i, 0.9F));
    EXPECT_TRUE(fails(false, i, j, 1.1F) && fails(false, i, j, NAN) && fails(false, j, j, 0)) << i;
    EXPECT_TRUE(fails(true, j, i, 1.1F) && fails(true, j, i, NAN) && fails(true, i, i, -1)) << i;
  }
}

}  // namespace
}  // namespace mxp::test
