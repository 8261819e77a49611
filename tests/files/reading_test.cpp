#include <algorithm>
#include <random>

#include "api/error.hpp"
#include "samples.hpp"

namespace mxp::files {
namespace {

using testing::ElementsAre;
using Reading = FileTest;

std::string replaced(std::string content, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = content.find(from, at)) != std::string::npos; at += to.size()) {
    content.replace(at, from.size(), to);
  }
  return content;
}

std::string utf16(const std::string& content, bool is_big_endian) {
  std::string wide = is_big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : content) wide += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST_F(Reading, EverySpellingGivesTheCleanFilesMatrix) {
  const std::string windows = replaced(sample_text, "\n", "\r\n");
  for (const std::string& content : {
           sample_text,
           windows,
           replaced(sample_text, "\n", "\r"),
           "\xEF\xBB\xBF" + windows,
           utf16(windows, false),
           utf16(sample_text, true),
           replaced(sample_text, " ", "\t"),
           replaced(replaced(sample_text, " ", "   "), "\n", " \n\n  "),
           replaced(sample_text, "\n", "\n% caf\xE9 1 2 3\n%\n"),
           replaced(sample_text, "-1.5", "-1.5 % a remark"),
           "\n\n" + sample_text.substr(1, sample_text.size() - 2),
           replaced(sample_text, banner, "%%MATRIXMARKET Matrix COORDINATE Real General\n"),
           replaced(replaced(sample_text, "2.5e-7", "0.25D-06"), "1e20", "+1.d+20"),
           replaced(sample_text, "3 3 6\n1 1 4", "3 3 8\n1 1 5\n1 1 -2\n+1 01 1."),
           gzipped(windows),
           gzipped(sample_text.substr(0, 60)) + gzipped(sample_text.substr(60)),
           std::string("%%MatrixMarket matrix array real general\n3 3\n4\n-1.5\n0\n0\n2.5e-7\n3\n1e20\n0\n-6\n"),
           sample_binary(4),
           sample_binary(8),
           gzipped(sample_binary(4)),
           binary(4, {1211216, 3, 3, -1}, {4, 0, 1e20, -1.5, 2.5e-7, 0, 0, 3, -6}),
       }) {
    EXPECT_EQ(entries_in(content), sample) << content;
  }
}

TEST_F(Reading, EitherTriangleGivesTheWholeMatrix) {
  const auto entries = [&](const char* rest) { return entries_in(text("%%MatrixMarket matrix ", rest)); };
  EXPECT_THAT(entries("coordinate real symmetric\n2 2 2\n1 1 3\n2 1 5"), ElementsAre(3, 5, 5, 0));
  EXPECT_THAT(entries("coordinate integer symmetric\n2 2 2\n1 1 3\n1 2 5"), ElementsAre(3, 5, 5, 0));
  EXPECT_THAT(entries("coordinate pattern symmetric\n2 2 2\n2 2\n2 1"), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(entries("coordinate real skew-symmetric\n2 2 1\n2 1 5"), ElementsAre(0, 5, -5, 0));
  EXPECT_THAT(entries("coordinate real skew-symmetric\n2 2 1\n1 2 -5"), ElementsAre(0, 5, -5, 0));
  EXPECT_THAT(entries("array real symmetric\n3 3\n1\n2\n3\n4\n5\n6"), ElementsAre(1, 2, 3, 2, 4, 5, 3, 5, 6));
  EXPECT_THAT(entries("array integer skew-symmetric\n3 3\n1\n2\n3"), ElementsAre(0, 1, 2, -1, 0, 3, -2, -3, 0));
}

TEST_F(Reading, AComplexTriangleIsConjugatedOnlyIfItIsHermitian) {
  MXP_SKIP_IF_REAL();
  const auto entries = [&](const char* rest) { return entries_in(text("%%MatrixMarket matrix ", rest)); };
  const auto z = from_parts<Scalar>(5, -7), w = from_parts<Scalar>(5, 7), d = from_parts<Scalar>(3, 1);
  EXPECT_THAT(entries("coordinate complex general\n2 2 3\n2 1 1 -9\n1 1 3 1\n2 1 4 2D0"), ElementsAre(d, z, 0, 0));
  EXPECT_THAT(entries("coordinate complex symmetric\n2 2 2\n1 1 3 1\n2 1 5 -7"), ElementsAre(d, z, z, 0));
  EXPECT_THAT(entries("coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 5 -7"), ElementsAre(3, z, w, 0));
  EXPECT_THAT(entries("coordinate Complex Hermitian\n2 2 2\n1 1 3 -0\n1 2 5 7"), ElementsAre(3, z, w, 0));
  EXPECT_THAT(entries("coordinate complex skew-symmetric\n2 2 1\n2 1 5 -7"), ElementsAre(0, z, -z, 0));
  EXPECT_THAT(entries("array complex general\n2 2\n3 1\n5 -7\n5 7\n0 0"), ElementsAre(d, z, w, 0));
  EXPECT_THAT(entries("array complex symmetric\n2 2\n3 1\n5 -7\n2 0"), ElementsAre(d, z, z, 2));
  EXPECT_THAT(entries("array complex hermitian\n2 2\n3 0\n5 -7\n2 0"), ElementsAre(3, z, w, 2));
  EXPECT_THAT(entries_in(binary(4, {1211216, 2, 2, 3, 2, 1, 0, 1, 0}, {d, w, z})), ElementsAre(d, z, w, 0));
  EXPECT_THAT(entries_in(binary(8, {1211216, 2, 2, -1}, {d, w, z, 0})), ElementsAre(d, z, w, 0));
}

TEST_F(Reading, AComplexVectorComesInAnyForm) {
  MXP_SKIP_IF_REAL();
  const std::vector<Scalar> b{from_parts<Scalar>(7, 1), 0, from_parts<Scalar>(0, -2)};
  const std::string listed = "3 0 -2\n1 7 1\n2 0 0\n";
  for (const std::string& content : {
           std::string("%%MatrixMarket matrix array complex general\n3 1\n7 1\n0 0\n0 -2\n"),
           std::string("%%MatrixMarket matrix coordinate complex general\n1 3 2\n1 3 0 -2\n1 1 7 1\n"),
           "%%MatrixMarket vector coordinate complex general\n3\n" + listed,
           binary(4, {1211214, 3}, b),
       }) {
    EXPECT_EQ(vector_in(content), b) << content;
  }
  EXPECT_EQ(
      matrix_in("%%MatrixMarket matrix coordinate complex general\n3 3 1 1 0\n1 1 1 0\n" + listed).right_hand_side, b);
}

TEST_F(Reading, ASymmetricFileMayGiveEachPairInEitherTriangle) {
  std::mt19937 random(2);
  const int n = 12;
  for (const int sign : {1, -1, 1, -1}) {
    std::vector<Scalar> expected(n * n);
    std::vector<std::string> lines;
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < i + (sign > 0); ++j) {
        const auto [row, column] = random() % 2 ? std::pair{i, j} : std::pair{j, i};
        for (int copies = random() % 3; copies > 0; --copies) {
          const int value = 1 + static_cast<int>(random() % 99);
          expected[row + n * column] += value;
          if (i != j) expected[column + n * row] += sign * value;
          lines.push_back(text(row + 1, ' ', column + 1, ' ', value, '\n'));
        }
      }
    }
    std::shuffle(lines.begin(), lines.end(), random);
    std::string content = text("%%MatrixMarket matrix coordinate real ", sign > 0 ? "" : "skew-", "symmetric\n", n, ' ',
                               n, ' ', lines.size(), '\n');
    for (const std::string& line : lines) content += line;
    EXPECT_EQ(entries_in(content), expected);
  }
}

TEST_F(Reading, AmgxAndLisAppendTheRightHandSide) {
  const std::string entries = sample_text.substr(banner.size() + 6), matrix = "\n3 3 6\n" + entries;
  const std::vector<Scalar> b{3, 0, -2};  // its first value could be taken for its length
  for (const auto& [rest, expected] : std::vector<std::pair<std::string, std::vector<Scalar>>>{
           {"%%AMGX 1 1 sorted rhs" + matrix + "3\n0\n-2\n", b},
           {"% a remark\n%%amgx RHS" + matrix + "3.0 0.0 -2.0", b},
           {"%%NVAMG 1 1 sorted rhs " + matrix + "3\n3.0e+00\n0.0e+00\n-2.0e+00\n", b},
           {"%%NVAMG solution rhs" + matrix + "3\n3\n0\n-2\n3\n1\n1\n1\n", b},
           {"%%AMGX rhs\n%%AMGX solution" + matrix + "3\n0\n-2\n1\n1\n1\n", b},
           {"%%AMGX solution" + matrix + "1\n1\n1\n", {}},
           {"%%AMGX base0\n3 3 6\n0 0 4\n1 0 -1.5\n1 1 2.5e-7\n2 1 3\n0 2 1e20\n2 2 -6\n", {}},
           {"%%AMGX diagonal rhs\n3 3 3\n2 1 -1.5\n3 2 3\n1 3 1e20\n4\n2.5e-7\n-6\n3\n3\n0\n-2\n", b},
           {"%%AMGX 3 3 diagonal rhs\n3 3 0\n4 0 1e20 -1.5 2.5e-7 0 0 3 -6\n3\n0\n-2\n", b},
           {"3 3 6 1 0\n" + entries + "3 -2\n1 3\n2 0\n", b},
           {"3 3 6 1 1\n" + entries + "1 3\n2 0\n3 -2\n1 1\n2 1\n3 1\n", b},
           {"3 3 6 0 1\n" + entries + "1 1\n2 1\n3 1\n", {}},
           {"3 3 6 0 0\n" + entries, {}},
       }) {
    EXPECT_EQ(entries_in(banner + rest), sample) << rest;
    EXPECT_EQ(matrix_in(banner + rest).right_hand_side, expected) << rest;
  }
}

TEST_F(Reading, AmgxListsBlocksRowByRow) {
  EXPECT_THAT(entries_in(banner + "%%AMGX 2 2 diagonal\n4 4 4\n1 3 9\n1 4 10\n2 3 11\n2 4 12\n1 2 3 4\n5 6 7 8\n"),
              ElementsAre(1, 3, 0, 0, 2, 4, 0, 0, 9, 11, 5, 7, 10, 12, 6, 8));
}

TEST_F(Reading, ValuesReachTheEndsOfTheRange) {
  EXPECT_THAT(entries_in(banner + "2 2 4\n1 1 1.5-107\n2 1 4.9e-324\n1 2 1e-999\n2 2 1.7D308"),
              ElementsAre(1.5e-107, 4.9e-324, 0, 1.7e308));
}

TEST_F(Reading, ShuffledDuplicatesAreSummedAcrossManyBuffers) {
  std::mt19937 random(1);
  const int n = 60, count = 30000;
  std::vector<Scalar> expected(n * n);
  std::string content = text(banner, n, ' ', n, ' ', count, "\r\n");
  for (int k = 0; k < count; ++k) {
    const int i = random() % n, j = random() % n, value = static_cast<int>(random() % 2001) - 1000;
    expected[i + n * j] += value;
    content += text(i + 1, ' ', j + 1, ' ', value, "\r\n");
  }
  EXPECT_EQ(entries_in(content), expected);
  EXPECT_EQ(entries_in(gzipped(utf16(content, false))), expected);
}

TEST_F(Reading, AVectorComesInAnyForm) {
  for (const std::string& content : {
           std::string("%%MatrixMarket matrix array real general\n3 1\n7\n0\n-2\n"),
           std::string("%%MatrixMarket matrix array integer general\n1 3\n7\n0\n-2\n"),
           banner + "3 1 3\n3 1 -2\n1 1 3\n1 1 4\n",
           std::string("%%MatrixMarket vector coordinate real general\n3\n3 -2\n1 7\n2 0\n"),
           std::string("%%MatrixMarket vector coordinate real general\n3 2\n1 7\n3 -2\n"),
           std::string("%%MatrixMarket vector array real general\n3\n7\n0\n-2\n"),
           std::string("7\n0\n-2.0e0"),
           std::string("# b\n7\n0\n-2\n"),
           binary(8, {1211214, 3}, {7, 0, -2}),
       }) {
    EXPECT_THAT(vector_in(content), ElementsAre(7, 0, -2)) << content;
  }
  EXPECT_THAT(matrix_in(sample_binary(4) + binary(4, {1211214, 3}, {7, 0, -2})).right_hand_side, ElementsAre(7, 0, -2));
}

TEST_F(Reading, ATableComesInAnyForm) {
  const auto table_in = [&](const std::string& content) { return read_table(scratch.write("table", content), 3); };
  const std::string column = binary(8, {1211214, 3}, {1, 2, 3});
  for (const std::string& content : {
           std::string("# x y\n1 4\r\n2\t5\n\n3 6"),
           std::string("%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n"),
           column + binary(8, {1211214, 3}, {4, 5, 6}),
           gzipped(binary(4, {1211216, 3, 2, -1}, {1, 4, 2, 5, 3, 6})),
       }) {
    const Table table = table_in(content);
    EXPECT_EQ(std::pair(table.rows, table.columns), std::pair(3, 2));
    EXPECT_THAT(table.values, ElementsAre(1, 2, 3, 4, 5, 6));
  }
  for (const auto& [content, cause] : std::vector<std::pair<std::string, const char*>>{
           {"1 2\n3\n", "as many values as the first line"},
           {"1\n2\n3\n4\n", "more rows than the matrix's 3"},
           {"%%MatrixMarket matrix array real general\n3 1000000000\n", "more than 16 columns"},
           {column + binary(8, {1211214, 2}, {4, 5}), "have 3 and 2 entries"},
           {sample_text, "must be an array"},
       }) {
    EXPECT_THAT(([&, &content = content] { table_in(content); }),
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  }
}

TEST_F(Reading, PetscsInfoFileGivesTheBlockSize) {
  EXPECT_EQ(matrix_in(sample_binary(4)).block_size, 1);
  scratch.write("a.mtx.info", "-vecload_block_size 2\n-matload_block_size 3\n");
  EXPECT_EQ(matrix_in(sample_binary(4)).block_size, 3);
}

TEST_F(Reading, AWrittenVectorReadsBackExactly) {
  const std::vector<Scalar> entries{from_parts<Scalar>(1.0 / 3, -1e-300 / 7), -4.9e-324, 1.7976931348623157e308};
  write_vector(scratch.path("x"), entries);
  EXPECT_EQ(read_vector(scratch.path("x"), 3), entries);
  EXPECT_THROW(write_vector(scratch.path("no/x"), entries), Error);
}

TEST_F(Reading, AFolderListsItsMatricesInOrder) {
  for (const char* name : {"b.MTX.gz", "a.mtx", "c.petsc", "README.md", "d.gz", "._a.mtx"}) scratch.write(name, "");
  EXPECT_THAT(matrices_in(scratch.path()),
              ElementsAre(scratch.path("a.mtx"), scratch.path("b.MTX.gz"), scratch.path("c.petsc")));
}

}  // namespace
}  // namespace mxp::files
