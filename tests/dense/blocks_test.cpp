// The block operations, each against its defining identity.
#include <limits>

#include "arrays.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

template <class T>
constexpr double epsilon = std::numeric_limits<RealOf<T>>::epsilon();

/// The operations that a matrix of the order would get.
template <class T>
struct Blocks {
  Blocks(Backend& backend, Size order) : runtime(backend.runtime), report(runtime, 1, "report") {
    backend.dense->make(order, kernels);
    width = kernels.blocks->panel_width(order);
    report.zero();
  }
  BlockOperations<T>* operator->() { return kernels.blocks.get(); }
  /// The nearest size that the operations accept.
  Size fit(Size size) const {
    return (size + kernels.blocks->granule() - 1) / kernels.blocks->granule() * kernels.blocks->granule();
  }
  PanelReport outcome() { return read_back(runtime, report.data()); }

  Runtime& runtime;
  WorkingKernels<T> kernels;
  Buffer<PanelReport> report;
  Size width;
};

/// Checks P a = L U, that each pivot has the largest |Re| + |Im| of its candidates, as in LAPACK's getrf, and that
/// interchange() applies the same P.
template <class T>
void expect_pivoted_factors(Blocks<T>& blocks, Array<T> a, Size rows, Pivoting pivoting) {
  const Size width = blocks.width;
  Array<T> others(rows, 96, 2);
  const Buffer<std::int32_t> pivots(blocks.runtime, width, "pivots");
  blocks->factor_panel(a.send(blocks.runtime), pivoting, pivots.data(), blocks.report.data());
  const MatrixView<T> beside = others.send(blocks.runtime);
  blocks->interchange(pivots.data(), width, beside.block(0, 0, rows, 32), beside.block(0, 32, rows, 64));

  const Array<T> lu = a.fetch();
  Size j = 0;
  for (const std::int32_t pivot : pivots.to_host()) {
    ASSERT_TRUE(pivot >= 0 && j + pivot < rows) << "pivot " << j << " is " << pivot;
    a.swap_rows(j, j + pivot);
    others.swap_rows(j, j + pivot);
    ++j;
  }
  EXPECT_TRUE(others.fetch() == others) << rows << " rows";

  Worst error, multiplier;
  for (Size i = 0; i < rows; i += i < 300 ? 1 : 37) {
    for (j = 0; j < width; ++j) {
      Scalar sum = i <= j ? lu(i, j) : 0;
      double sizes = abs(sum);
      for (Size k = 0; k < std::min(i, j + 1); ++k) {
        sum += Scalar{lu(i, k)} * lu(k, j);
        sizes += abs(lu(i, k) * lu(k, j));
      }
      error((sum - a(i, j)) / sizes);
      if (j < i) multiplier(sum_of_parts(Scalar{lu(i, j)} * lu(j, j)) / sum_of_parts(lu(j, j)));
    }
  }
  EXPECT_LE(error.value, width * epsilon<T>) << rows << " rows";
  EXPECT_LE(multiplier.value, 1.001) << rows << " rows";
  EXPECT_FALSE(blocks.outcome().broke_down);
}

template <class T>
void check_panels(Backend& backend) {
  // On an H100, a cluster takes the first three, and the last two get narrower panels.
  std::vector<Size> sizes{128, 333, 5000};
  if (backend.device.is_gpu) sizes.insert(sizes.end(), {7000, 52000, sizeof(T) == 4 ? 100000 : 45000});
  for (const Size size : sizes) {
    Blocks<T> blocks(backend, size);
    const Size rows = blocks.fit(size);
    for (const Pivoting pivoting : {Pivoting::partial, Pivoting::speculative})
      expect_pivoted_factors(blocks, Array<T>(rows, blocks.width, 1), rows, pivoting);
  }
}

template <class T>
void check_speculation(Backend& backend, bool speculates) {
  Blocks<T> blocks(backend, 5000);
  const Size rows = blocks.fit(5000);
  for (const Size spoiled_row : {Size{0}, Size{20}, rows - 1, Size{0}}) {
    Array<T> a(rows, blocks.width, 3);
    for (Size j = 0; j < blocks.width; ++j) a(j, j) = static_cast<T>(100 * phase(static_cast<double>(j - 7)));
    // The complex one has a smaller modulus than the diagonal, and a larger sum of parts.
    if (spoiled_row) a(spoiled_row, 7) = has_complex_scalars ? from_parts<T>(60, -60) : 150;
    expect_pivoted_factors(blocks, std::move(a), rows, Pivoting::speculative);
  }
  EXPECT_EQ(blocks.outcome().unpivoted, speculates ? 2 : 0);
}

template <class T>
void check_breakdown(Backend& backend) {
  std::vector<T> bad_entries{0, NAN, INFINITY};
  if (has_complex_scalars) bad_entries.insert(bad_entries.end(), {from_parts<T>(1, NAN), from_parts<T>(1, INFINITY)});
  for (const T bad : bad_entries) {
    for (const Pivoting pivoting : {Pivoting::partial, Pivoting::speculative}) {
      Blocks<T> blocks(backend, 640);
      Array<T> a(640, blocks.width, 4);
      for (Size i = 0; i < 640; ++i) a(i, 5) = bad;
      const Buffer<std::int32_t> pivots(backend.runtime, blocks.width, "pivots");
      blocks->factor_panel(a.send(backend.runtime), pivoting, pivots.data(), blocks.report.data());
      EXPECT_TRUE(blocks.outcome().broke_down) << bad;
      EXPECT_THAT(pivots.to_host(), testing::Each(testing::AllOf(testing::Ge(0), testing::Lt(640))));
    }
  }
}

template <class T>
void check_cholesky(Backend& backend) {
  Blocks<T> blocks(backend, 256);
  const Size n = blocks.width;
  Array<T> a(n, n, 5);
  constexpr int diagonal = has_complex_scalars ? 42 : 30;  // above the norm of the other entries
  for (Size i = 0; i < n; ++i) a(i, i) = diagonal;
  blocks->factor_definite(a.send(backend.runtime), blocks.report.data());
  const Array<T> u = a.fetch();
  Worst error;
  for (Size i = 0; i < n; ++i) {
    for (Size j = i; j < n; ++j) {
      Scalar sum = 0;
      for (Size k = 0; k <= i; ++k) sum += conjugate(Scalar{u(k, i)}) * u(k, j);
      error(sum - a(i, j));
      ASSERT_EQ(u(j, i), conjugate(u(i, j)));
    }
  }
  EXPECT_LE(error.value, diagonal * n * epsilon<T>);
  EXPECT_FALSE(blocks.outcome().broke_down);

  a(n - 1, n - 1) = 1e-3F;
  blocks->factor_definite(a.send(backend.runtime), blocks.report.data());
  EXPECT_TRUE(blocks.outcome().broke_down);
}

/// Solves with every kind of triangle of a well-conditioned matrix. No columns stands for solve_vector().
template <class T>
void check_solves(Blocks<T>& blocks, Size n, Size columns, bool b_is_transposed = false) {
  Array<T> a(n, n, 6);
  for (Size i = 0; i < n; ++i) {
    for (Size j = 0; j < n; ++j) {
      a(i, j) = static_cast<T>(i == j ? (2 + abs(a(i, j))) * phase(static_cast<double>(i))
                                      : a(i, j) / std::sqrt(4 * scalar_parts * n));
    }
  }
  const MatrixView<const T> entries = a.send(blocks.runtime);
  const Size count = std::max<Size>(columns, 1);
  Array<T> b = b_is_transposed ? Array<T>(count, n, 7) : Array<T>(n, count, 7, columns ? 0 : 1);
  for (int kind = 0; kind < 8; ++kind) {
    const bool lower = kind & 1, unit = kind & 2, transposed = kind & 4;
    const Triangle<T> t{transposed ? entries.transposed() : entries, lower, unit};
    const MatrixView<T> sent = b.send(blocks.runtime);
    columns ? blocks->solve_block(t, b_is_transposed ? sent.transposed() : sent) : blocks->solve_vector(t, sent.data);
    const Array<T> x = b.fetch();
    const auto of = [&](const Array<T>& m, Size i, Size k) { return b_is_transposed ? m(k, i) : m(i, k); };
    Worst error;
    for (Size k = count - 1; k >= 0; k -= 1 + k / 20) {
      for (Size i = 0; i < n; ++i) {
        Scalar sum = (unit ? 1 : Scalar{a(i, i)}) * of(x, i, k);
        for (Size j = lower ? 0 : i + 1; j < (lower ? i : n); ++j)
          sum += Scalar{transposed ? a(j, i) : a(i, j)} * of(x, j, k);
        error(sum - of(b, i, k));
      }
    }
    EXPECT_LE(error.value, 200 * epsilon<T>) << "order " << n << ", " << columns << " columns, kind " << kind;
  }
}

template <class T>
void check_block_solves(Backend& backend) {
  Blocks<T> blocks(backend, 256);
  const Size narrower = std::max<Size>(blocks.width / 2, blocks->granule() > 1 ? 32 : 1);  // no CUDA panel has less
  for (const Size columns : {1, 13, 200, 4200}) {
    check_solves(blocks, blocks.width, columns);
    check_solves(blocks, narrower, columns, true);
  }
}

template <class T>
void check_vector_solves(Backend& backend) {
  Blocks<T> blocks(backend, 1024);
  for (const Size n : {1, 100, 900}) check_solves(blocks, blocks.fit(n), 0);
}

using BlocksTest = BackendTest;

TEST_P(BlocksTest, TheKernelsAreTheOnesAskedFor) {
  EXPECT_EQ(Blocks<Scalar32>(backend(), 1000)->family(), kernel_family());
}

TEST_P(BlocksTest, APanelIsFactoredWithPartialPivoting) {
  check_panels<Scalar32>(backend());
  check_panels<Scalar>(backend());
}

TEST_P(BlocksTest, SpeculationStandsOnlyWhereNoMultiplierExceedsOne) {
  const bool speculates = GetParam().gpu && !GetParam().is_portable();
  check_speculation<Scalar32>(backend(), speculates);
  check_speculation<Scalar>(backend(), speculates);
}

TEST_P(BlocksTest, AColumnWithoutAUsablePivotIsReported) {
  check_breakdown<Scalar32>(backend());
  check_breakdown<Scalar>(backend());
}

TEST_P(BlocksTest, ADefiniteBlockIsFactoredAndAnIndefiniteOneReported) {
  check_cholesky<Scalar32>(backend());
  check_cholesky<Scalar>(backend());
}

TEST_P(BlocksTest, EveryKindOfTriangleSolvesABlock) {
  check_block_solves<Scalar32>(backend());
  check_block_solves<Scalar>(backend());
}

TEST_P(BlocksTest, EveryKindOfTriangleSolvesAVector) {
  check_vector_solves<Scalar32>(backend());
  check_vector_solves<Scalar>(backend());
}

MXP_ON_EVERY_TARGET(BlocksTest);

}  // namespace
}  // namespace mxp::test
