#include <cmath>
#include <cstdlib>
#include <random>

#include "api/error.hpp"
#include "samples.hpp"

namespace mxp::files {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Refusal = FileTest;
using Cases = std::vector<std::pair<std::string, const char*>>;

TEST_F(Refusal, ABadTextFileIsNamedWithItsLineAndCause) {
  const std::string start = "%%MatrixMarket matrix ";
  for (const auto& sample_case : Cases{
           {"", "a.mtx: the file is empty"},
           {"3 3 1\n1 1 1\n", "a.mtx:1: the file starts with '3'"},
           {start + "coordinate real\n", "a.mtx:1: expected a banner"},
           {start + "coordinate reel general\n", "a.mtx:1: the banner has 'reel'"},
           {start + "coordinate complex hermitian\n",
            has_complex_scalars ? "a.mtx:1: the file is truncated before" : "a.mtx:1: the matrix is complex"},
           {start + "array pattern general\n", "a.mtx:1: an array cannot be a pattern"},
           {banner + "%\n", "a.mtx:2: the file is truncated before"},
           {banner + "\r\n\r\n3 4 1\r\n", "a.mtx:4: the matrix is 3 x 4, and must be square"},
           {banner + "0 0 0\n", "a.mtx:2: the number of rows '0' is outside"},
           {banner + "9999999999 9999999999 1\n", "a.mtx:2: the number of rows '9999999999' is outside"},
           {banner + "2000000000 2000000000 1\n1 1 1\n", "over a million rows empty"},
           {banner + "3 3 9000000000000000000\n1 1 1\n", "entries, more than the file holds"},
           {start + "array real general\n2000000000 2000000000\n1\n", "more than the file holds"},
           {banner + "3 3 2\n1 1 1\n", "a.mtx:3: the file is truncated after 1 of 2 entries"},
           {banner + "3 3 2\n1 1 1\n2 2",
            "a.mtx:4: expected a row, a column and a value, and found 2 fields; the file"},
           {banner + "3 3 1\n1 1 1\n2 2 2\n", "a.mtx:4: the file goes on"},
           {banner + "3 3 1\n0 1 1\n", "a.mtx:3: the row '0' is outside the range 1 to 3"},
           {banner + "3 3 1\n1 4 1\n", "a.mtx:3: the column '4' is outside the range 1 to 3"},
           {banner + "3 3 1\n1.5 1 1\n", "a.mtx:3: the row '1.5' is not a whole number"},
           {banner + "3 3 1\n1 1 2,5\n", "a.mtx:3: the value '2,5' has a comma"},
           {banner + "3 3 1\n1,1,2.5\n", "not commas or semicolons"},
           {banner + "3 3 1\n1 1 2 0\n", "found 4 fields"},
           {banner + "3 3 1\n1 1 0x10\n", "is not a number"},
           {banner + "3 3 1\n1 1 1.5-2\n", "is not a number"},
           {banner + "3 3 1\n1 1 NaN\n", "is not finite"},
           {banner + "3 3 1\n1 1 1e999\n", "is not finite"},
           {banner + "3 3 2\n1 1 1e308\n1 1 1e308\n", "the entries at (1, 1) sum to Inf"},
           {start + "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n",
            "a.mtx:4: a symmetric file gives each pair once, and this has both (1, 2) and (2, 1)"},
           {start + "coordinate real skew-symmetric\n3 3 4\n2 1 5\n1 3 1\n3 1 -1\n3 2 1\n",
            "a.mtx:5: a symmetric file"},
           {"%%MatrixMarket vector array real general\n1\n1\n", "a.mtx:2: the file holds a vector"},
           {start + "coordinate real skew-symmetric\n2 2 1\n1 1 5\n",
            "a.mtx:3: a skew-symmetric matrix has only zeros"},
           {std::string(3 << 20, 'x'), "a.mtx:1: the line is longer"},
           {gzipped(sample_text).substr(0, 50), "the gzip data is truncated"},
           {gzipped(std::string(257, '\0') + "ustar"), "a tar archive"},
       }) {
    EXPECT_THAT([&] { matrix_in(sample_case.first); }, ThrowsMessage<Error>(HasSubstr(sample_case.second)));
  }
}

TEST_F(Refusal, AFileOfAmgxOrLisThatCouldBeMisreadIsNamedWithItsCause) {
  const std::string entries = "1 1 4\n2 2 5\n", amgx = banner + "%%AMGX ", matrix = "\n2 2 2\n" + entries;
  const Cases systems{
      {amgx + "base1" + matrix, "a.mtx:2: AmgX's header has 'base1'"},
      {amgx + "1 2" + matrix, "the blocks must be square"},
      {amgx + "3" + matrix, "the block size 3 does not divide 2"},
      {amgx + "base0" + matrix, "the row '2' is outside the range 0 to 1"},
      {amgx + "sorted" + matrix + "1\n2\n", "a.mtx:6: the file goes on"},
      {amgx + "rhs" + matrix + "1\n", "declares 2 values after the entries, or 3 with"},
      {amgx + "rhs" + matrix + "1\n2\n3\n", "more than 2 values, or its length is given as 1"},
      {amgx + "rhs" + matrix + "2\n1.5e+00\n", "truncated if 2 is the vector's length"},
      {amgx + "rhs solution" + matrix + "2\n1\n1\n0\n0\n", "and the file has 5"},
      {amgx + "diagonal" + matrix + "1\n1\n", "a.mtx:4: AmgX's header says that the diagonal follows"},
      {amgx + "2000000000 diagonal\n2000000000 2000000000 0\n", "more than the file holds"},
      {amgx + "rhs\n2 2 2 1 0\n", "both AmgX's header and Lis's sizes"},
      {"%%MatrixMarket matrix array real general\n%%AMGX rhs\n1 1\n1\n1\n", "needs a matrix in coordinate format"},
      {"%%NVAMGBinary\n", "starts with '%%NVAMGBinary'"},
      {banner + "2 2 2 1\n" + entries, "found 4 fields"},
      {banner + "2 2 2 2 0\n" + entries, "Lis's flag for the right-hand side '2' is outside"},
      {banner + "2 2 2 1 0 2\n" + entries, "Lis's binary format"},
      {banner + "2 2 2 0 0\n" + entries + "1 1\n2 1\n", "a.mtx:5: the file goes on"},
      {banner + "2 2 2 1 0\n" + entries + "1 1\n1 2\n", "a.mtx:6: entry 1 of the right-hand side is given twice"},
      {banner + "2 2 2 1 1\n" + entries + "1 1\n2 2\n1 0\n", "truncated after 1 of 2 entries of the solution"},
      {banner + "2 2 3 1 0\n" + entries + "1 1\n2 2\n", "a.mtx:5: expected a row, a column and a value"},
      {banner + "2 2 1 1 0\n" + entries + "1 1\n2 2\n", "a.mtx:4: expected an index and a value"},
  };
  for (const auto& sample_case : systems) {
    EXPECT_THAT([&] { matrix_in(sample_case.first); }, ThrowsMessage<Error>(HasSubstr(sample_case.second)));
  }
  const std::string vector = "%%MatrixMarket vector coordinate real general\n";
  for (const auto& sample_case : Cases{
           {vector + "3\n0 1\n1 1\n2 1\n", "b.mtx:3: the index '0' is outside the range 1 to 3"},
           {vector + "3\n1 1\n3 1\n", "truncated after 2 of 3 entries"},
           {vector + "3 1\n1 1\n2 1\n3 1\n", "b.mtx:4: the file goes on"},
           {vector + "2\n1 1\n2 1\n", "holds 2 x 1 entries"},
           {"%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n", "needs one right-hand side of 3 x 1"},
           {"#LIS A vec\n1\n# 0 2\n1\n2\n", "Lis's own format"},
       }) {
    EXPECT_THAT([&] { vector_in(sample_case.first); }, ThrowsMessage<Error>(HasSubstr(sample_case.second)));
  }
}

TEST_F(Refusal, ABadBinaryFileIsNamedWithItsByteAndCause) {
  for (const auto& sample_case : Cases{
           {sample_binary(4).substr(0, 90), "a.mtx, byte 84: the file is truncated"},
           {sample_binary(4) + binary(4, {}, {0, 0, 0, 0, 0, 0}),
            has_complex_scalars ? "more values follow" : "a complex PETSc"},
           {binary(4, {1211216, 1, 1, 1, 1, 7}, {1}), "the column 7 is outside the range 0 to 0"},
           {binary(4, {1211216, 1, 1, 1, 2, 0}, {1}), "a row's length 2 is outside"},
           {binary(4, {1211216, 1, 1, 1, 0, 0}, {1}), "the rows hold 0 entries"},
           {binary(4, {1211216, 1, 1, 1, 1, 0}, {NAN}), "is not finite"},
           {binary(4, {1211216, 1, 2, -1}, {1, 2}), "must be square"},
           {binary(8, {1211216, 9, 9, std::int64_t{1} << 60}, {}), "more than the file holds"},
           {binary(4, {1211214, 1}, {1}), "starts with a vector"},
           {sample_binary(4) + binary(4, {1211214, 1}, {1}), "the vector has 1 entries, and the matrix 3 rows"},
       }) {
    EXPECT_THAT([&] { matrix_in(sample_case.first); }, ThrowsMessage<Error>(HasSubstr(sample_case.second)));
  }
}

TEST_F(Refusal, ABadComplexFileIsNamedWithItsCause) {
  MXP_SKIP_IF_REAL();
  const std::string start = "%%MatrixMarket matrix ", general = start + "coordinate complex general\n";
  for (const auto& sample_case : Cases{
           {general + "1 1 1\n1 1 2\n", "a.mtx:3: expected a row, a column, a real and an imaginary part"},
           {general + "1 1 1\n1 1 2 NaN\n", "is not finite"},
           {general + "1 1 2\n1 1 0 1e308\n1 1 0 1e308\n", "the entries at (1, 1) sum to Inf"},
           {general + "%%AMGX rhs\n1 1 1\n1 1 2 0\n1 0\n", "from real files only"},
           {start + "array complex general\n1 1\n1\n2\n", "a.mtx:3: expected a real and an imaginary part"},
           {start + "coordinate complex hermitian\n1 1 1\n1 1 2 1\n",
            "a.mtx:3: a Hermitian matrix has a real diagonal"},
           {start + "array complex hermitian\n2 2\n1 0\n2 3\n4 5\n", "a.mtx:5: a Hermitian matrix has a real diagonal"},
           {start + "coordinate complex skew-symmetric\n1 1 1\n1 1 0 1\n", "has only zeros"},
           {binary(4, {1211216, 1, 1, 1, 1, 0}, {from_parts<Scalar>(1, INFINITY)}), "is not finite"},
       }) {
    EXPECT_THAT([&] { matrix_in(sample_case.first); }, ThrowsMessage<Error>(HasSubstr(sample_case.second)));
  }
}

TEST_F(Refusal, ABinaryFileOfTheOtherScalarsIsNeverMisread) {
  // An object of `count` scalars of the other kind.
  const auto object = [](const std::vector<std::int64_t>& integers, std::size_t count) {
    return binary(4, integers, {}) + std::string(count * (has_complex_scalars ? 8 : 16), '\x40');
  };
  const std::string matrix = object({1211216, 2, 2, 3, 2, 1, 0, 1, 1}, 3);
  const auto is_refused =
      ThrowsMessage<Error>(HasSubstr(has_complex_scalars ? "a real PETSc writes" : "a complex PETSc writes"));
  EXPECT_THAT([&] { matrix_in(matrix); }, is_refused);
  // With real scalars, the vector is as long as the missing halves of the entries.
  EXPECT_THAT([&] { matrix_in(matrix + object({1211214, 2}, 2)); }, is_refused);
  EXPECT_THAT([&] { matrix_in(object({1211216, 2, 2, -1}, 4)); }, is_refused);
  EXPECT_THAT([&] { vector_in(object({1211214, 3}, 3)); }, is_refused);
}

TEST_F(Refusal, AHeaderThatDeclaresMoreThanTheMemoryEndsAStreamAtOnce) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const std::string header = "%%MatrixMarket matrix array real general\n9000000 9000000\n";
  ASSERT_EQ(write(ends[1], header.data(), header.size()), header.size());
  close(ends[1]);
  EXPECT_THAT([&] { read_matrix(text("/dev/fd/", ends[0])); }, ThrowsMessage<Error>(HasSubstr("GB of memory")));
  close(ends[0]);
}

TEST_F(Refusal, MissingFilesAndMisfitVectorsAreNamed) {
  EXPECT_THAT([&] { read_matrix(scratch.path("none")); }, ThrowsMessage<Error>(HasSubstr("none: cannot be opened")));
  EXPECT_THAT([&] { read_matrix(scratch.path()); }, ThrowsMessage<Error>(HasSubstr("is a folder")));
  EXPECT_THAT([&] { vector_in(sample_text); }, ThrowsMessage<Error>(HasSubstr("b.mtx:2: the file holds 3 x 3")));
  EXPECT_THAT([&] { vector_in("1\n2\n"); }, ThrowsMessage<Error>(HasSubstr("has 2 entries")));
  EXPECT_THAT([&] { vector_in("1\n2\n3\n4\n"); }, ThrowsMessage<Error>(HasSubstr("b.mtx:4: the list has more")));
}

/// PETSCMXP_FUZZ_ROUNDS lengthens the run.
TEST_F(Refusal, ADamagedFileIsReadWellFormedOrRefused) {
  std::vector<std::string> originals{sample_text,
                                     "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
                                     "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n",
                                     banner + "%%AMGX 2 diagonal rhs\n4 4 1\n1 3 1\n1 2 3 4\n5 6 7 8\n4\n1\n2\n3\n4\n",
                                     banner + "2 2 1 1 1\n1 2 3\n1 4\n2 5\n2 6\n1 7\n",
                                     "%%MatrixMarket vector coordinate real general\n3\n1 7\n2 0\n3 -2\n",
                                     banner + "3 1 2\n1 1 1\n3 1 1\n",
                                     sample_binary(4) + binary(4, {1211214, 3}, {1, 2, 3}),
                                     sample_binary(8),
                                     binary(4, {1211216, 2, 2, -1}, {1, 2, 3, 4}),
                                     gzipped(sample_text)};
  if (has_complex_scalars) {
    originals.emplace_back("%%MatrixMarket matrix coordinate complex hermitian\n3 3 3\n2 1 1 -2\n3 3 4 0\n1 3 5 6\n");
    originals.emplace_back("%%MatrixMarket matrix array complex symmetric\n2 2\n1 2\n3 4\n5 6\n");
  }
  const std::vector<std::string> pieces{"0", "1", "3",    "-", " ",          "\n",      "\r",
                                        "%", ".", "e308", "D", "2147483647", "\xFF\xFE"};
  const char* wanted = std::getenv("PETSCMXP_FUZZ_ROUNDS");
  const int rounds = wanted ? std::atoi(wanted) : 4000;
  std::mt19937 random(7);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string content = originals[random() % originals.size()];
    for (int edits = 1 + random() % 3; edits > 0 && !content.empty(); --edits) {
      const std::size_t at = std::max(random() % content.size(), random() % content.size());
      switch (random() % 4) {
        case 0: content[at] = static_cast<char>(random()); break;
        case 1: content.erase(at, 1 + random() % 8); break;
        case 2: content.insert(at, pieces[random() % pieces.size()]); break;
        default: content.replace(at, 1, pieces[random() % pieces.size()]);
      }
    }
    try {
      for (const Scalar entry : round % 8 ? entries_in(content) : vector_in(content)) {
        ASSERT_TRUE(std::isfinite(real_part(entry)) && std::isfinite(imaginary_part(entry)));
      }
      ++accepted;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith(scratch.path()));
    }
  }
  EXPECT_GT(accepted, rounds / 50);
  EXPECT_LT(accepted, rounds / 2);
}

}  // namespace
}  // namespace mxp::files
