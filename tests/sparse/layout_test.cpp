// Which layout and which kernel a matrix gets.
#include "api/error.hpp"
#include "sparse/oracle.hpp"
#include "support/backends.hpp"

namespace mxp::test {
namespace {

using enum Format;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class SparseLayout : public BackendTest {
 protected:
  static SparseSummary summary_of(const Sample& a) { return Converted(backend(), a, {fp64, fp64})->summary(); }

  /// What a product moves besides its vectors.
  static double bytes_an_entry(const Sample& a, Format storage) {
    const Size bytes =
        Converted(backend(), a, {storage, fp64})->bytes_moved() - Size{sizeof(Scalar)} * (a.rows() + a.width);
    return static_cast<double>(bytes) / static_cast<double>(a.values.size());
  }
  static bool has_fetch_paths() { return GetParam().gpu && !GetParam().is_portable(); }
};

TEST_P(SparseLayout, GridsInSlicesCostOneByteOfIndexARow) {
  Sample a = grid("diffusion7", 32), b = grid("diffusion27", 32);
  ++a.width, ++b.width;  // only square matrices are stored by diagonals
  for (const Sample& each : {a, b}) {
    const IndexSummary indices = summary_of(each).indices;
    EXPECT_EQ(indices.in_table, 1);
    EXPECT_EQ(indices.sorted, 0);
    EXPECT_EQ(indices.shared_in_blocks, 0);
  }
  for (const Format storage : {fp64, fp32, fp16, e4m3, mxfp6_e2m3, mxfp4}) {
    EXPECT_NEAR(bytes_an_entry(a, storage), scalar_parts * encoding_of(storage).bits / 8.0 * 1.01 + 0.2,
                0.08 * scalar_parts)
        << name_of(storage);
  }
}

TEST_P(SparseLayout, MeshesAreSortedAndTakeSixteenBits) {
  const Sample a = mesh(16);
  const IndexSummary indices = summary_of(a).indices;
  EXPECT_EQ(indices.in_16_bits, 1);
  EXPECT_EQ(indices.sorted, 1);
  EXPECT_LT(indices.padding, 0.035);
  EXPECT_LT(bytes_an_entry(a, fp32), 2.5 + sizeof(Scalar32) * (has_complex_scalars ? 1.02 : 1));
}

TEST_P(SparseLayout, RowsOfABlockShareTheirIndices) {
  const Sample a = mesh(15, 3);
  EXPECT_GE(summary_of(a).indices.shared_in_blocks, 0.9);
  EXPECT_LT(bytes_an_entry(a, fp32), 1 + sizeof(Scalar32) * (has_complex_scalars ? 1.02 : 1));
}

TEST_P(SparseLayout, AGapTakesSixteenBitsUpTo65535) {
  for (const int gap : {65535, 65536}) {
    Sample a{{{0}}, "two columns", 70000};
    for (int row = 0; row < 32; ++row) {
      a.columns.insert(a.columns.end(), {3 * row, 3 * row + gap});
      a.offsets.push_back(2 * row + 2);
    }
    a.values = random_vector(64, 1);
    const Converted matrix(backend(), a, {fp64, fp64});
    const std::vector<Scalar> x = random_vector(a.width, 2);
    const IndexSummary indices = matrix->summary().indices;
    EXPECT_EQ(gap == 65535 ? indices.in_16_bits : indices.in_32_bits, 1);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, {fp64, fp64}));
  }
}

TEST_P(SparseLayout, IrregularRowsDoNotSpoilRegularOnes) {
  const Sample scattered = with_lengths(std::vector<int>(4096, 5), 1000000);
  const Sample a = stacked(stacked(scattered, grid("diffusion7", 16)), with_lengths({3000}, 3000));
  const Converted matrix(backend(), a, {fp64, fp64});
  const IndexSummary indices = matrix->summary().indices;
  EXPECT_NEAR(indices.in_table, 0.49, 0.005);
  EXPECT_NEAR(indices.in_32_bits, 0.51, 0.005);
  EXPECT_EQ(indices.long_rows, 1);
  EXPECT_THAT(matrix->describe(), AllOf(HasSubstr("49% table"), HasSubstr("51% 32-bit"), HasSubstr("; 1 long row;")));
}

TEST_P(SparseLayout, NamesTheKernelThatRuns) {
  for (const Sample& a : {mesh(4), grid("diffusion7", 8)}) EXPECT_EQ(summary_of(a).kernel.family, kernel_family());
}

TEST_P(SparseLayout, EachFetchPathCanBeForcedAndGivesTheSameBits) {
  if (!has_fetch_paths()) {
    for (const Fetch fetch : {Fetch::readonly, Fetch::texture}) {
      EXPECT_THAT(
          [&] {
            Converted(backend_with({.fetch = fetch}), mesh(3), {fp32, fp32});
          },
          ThrowsMessage<Error>(HasSubstr("needs the CUDA kernel")));
    }
    return;
  }
  for (const Sample& a : samples()) {
    const std::vector<Scalar> x = random_vector(a.width, 1);
    for (const Formats formats : {Formats{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}, {mxfp4, fp32}}) {
      const std::vector<Scalar> expected = Converted(backend_with({.fetch = Fetch::plain}), a, formats).times(x);
      ASSERT_TRUE(is_product(expected, a, x, formats));
      for (const Fetch fetch : {Fetch::plain, Fetch::readonly, Fetch::texture}) {
        const Converted matrix(backend_with({.fetch = fetch}), a, formats);
        EXPECT_EQ(matrix.times(x), expected) << a.name << ": " << matrix->describe();
        EXPECT_EQ(matrix->summary().kernel.fetch, fetch);
      }
    }
  }
}

TEST_P(SparseLayout, ARecordingKeepsItsTextureAmongManyOthers) {
  const Sample a = grid("diffusion7", 4);
  const Converted matrix(backend_with({.fetch = has_fetch_paths() ? Fetch::texture : Fetch::plain}), a, {fp32, fp32});
  const std::vector<Scalar> x = random_vector(a.width, 1);
  const WorkVector in = matrix.vector(x), y = matrix.vector(x), many = matrix.vector(random_vector(a.width + 1100, 2));
  matrix->multiply({in.data(), y.data()});
  const auto recording = runtime().record([&] { matrix->multiply({in.data(), y.data()}); });
  for (int i = 0; i < 1100; ++i) matrix->multiply({static_cast<Scalar32*>(many.data()) + i, y.data()});
  const std::vector<Scalar> all = many.to_host();
  EXPECT_TRUE(is_product(y.to_host(), a, {all.begin() + 1099, all.end()}, {fp32, fp32}));
  recording->replay();
  EXPECT_TRUE(is_product(y.to_host(), a, x, {fp32, fp32}));
}

/// Large enough for each resident warp of a GPU to take several slices, and for the fetch paths to be timed.
TEST_P(SparseLayout, LargeMatricesAreRightWhicheverPathIsFastest) {
  Sample regular = grid("diffusion27", GetParam().gpu ? 88 : 20);
  ++regular.width;
  for (const Sample& a : {regular, stacked(regular, stacked(mesh(20), with_lengths({5000}, 5000)))}) {
    const Converted matrix(backend(), a, {fp64, fp64});
    const std::vector<Scalar> x = random_vector(a.width, 1);
    EXPECT_TRUE(is_product(matrix.times(x), a, x, {fp64, fp64}));
    const bool is_timed = has_fetch_paths() && matrix->bytes_moved() >= 2 * backend().device.cache_bytes;
    EXPECT_EQ(matrix->summary().kernel.is_fetch_timed, is_timed) << matrix->describe();
    EXPECT_NE(matrix->summary().kernel.fetch, Fetch::automatic);
  }
}

TEST_P(SparseLayout, RefusesMisuse) {
  SparseKernels& kernels = *backend().sparse;
  EXPECT_THAT([&] { kernels.plan({.rows = -1}); }, ThrowsMessage<Error>(HasSubstr("cannot have -1 rows")));
  EXPECT_THAT([&] { kernels.plan({1, 1, Size{1} << 31}); }, ThrowsMessage<Error>(HasSubstr("is limited to")));
  const auto plan = kernels.plan({});
  EXPECT_THAT([&] { plan->make_matrix(tf32, fp32); }, ThrowsMessage<Error>(HasSubstr("cannot be stored in tf32")));
  EXPECT_THAT([&] { plan->make_matrix(fp16, fp16); }, ThrowsMessage<Error>(HasSubstr("accumulate in fp32 or fp64")));
  EXPECT_THAT([&] { plan->make_matrix(fp64, fp32); }, ThrowsMessage<Error>(HasSubstr("needs fp64 vectors")));
  const auto matrix = plan->make_matrix(fp32, fp32);
  EXPECT_THAT([&] { matrix->multiply({}); }, ThrowsMessage<Error>(HasSubstr("before it had values")));
  EXPECT_THAT([&] { matrix->refresh({.rows = 3}, {}); }, ThrowsMessage<Error>(HasSubstr("pattern of its plan")));
  EXPECT_THAT([&] { matrix->multiply_magnitudes({}, {}, {}); }, ThrowsMessage<Error>(HasSubstr("need fp64")));
}

TEST_P(SparseLayout, OlderProcessorsGetTheirOwnKernels) {
  for (const VectorUnit unit : {VectorUnit::avx2, VectorUnit::none}) {
    Backend& older = backend_with({.max_vector_unit = unit});
    const bool has_avx2 = !GetParam().is_portable() && older.device.vector_unit == VectorUnit::avx2;
    const KernelFamily expected = GetParam().gpu ? kernel_family()
                                  : has_avx2     ? KernelFamily::avx2
                                                 : KernelFamily::portable;
    for (const Sample& a : samples()) {
      const std::vector<Scalar> x = random_vector(a.width, 1);
      for (const Formats formats :
           {Formats{fp64, fp64}, {fp32, fp32}, {fp32, fp64}, {fp16, fp32}, {fp16, fp64}, {bf16, fp32}, {bf16, fp64}}) {
        const Converted matrix(older, a, formats);
        EXPECT_TRUE(is_product(matrix.times(x), a, x, formats));
        EXPECT_EQ(matrix->summary().kernel.family, expected);
      }
    }
  }
}

MXP_ON_EVERY_TARGET(SparseLayout);

}  // namespace
}  // namespace mxp::test
