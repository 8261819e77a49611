#include "files/market_header.hpp"

#include <algorithm>

namespace mxp::files {
namespace {

constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

std::string banner_word(const Lines& lines, std::size_t index, std::initializer_list<std::string_view> known) {
  std::string word = lower_case(lines.fields()[index]);

  if (std::find(known.begin(), known.end(), word) != known.end()) return word;
  std::string choices;
  for (const std::string_view choice : known) choices += text(choices.empty() ? "" : ", ", choice);
  lines.fail("the banner has ", shown(word), " where it needs one of: ", choices);
}

MarketHeader read_banner(const Lines& lines) {
  lines.expect(5, "a banner such as '%%MatrixMarket matrix coordinate real general'");
  MarketHeader header;
  header.is_vector = banner_word(lines, 1, {"matrix", "vector"}) == "vector";
  header.size.is_dense = banner_word(lines, 2, {"coordinate", "array"}) == "array";
  const std::string field =
      banner_word(lines, 3, {"real", "double", "complex", "integer", "unsigned-integer", "pattern"});
  header.is_pattern = field == "pattern";
  header.is_complex = field == "complex";
  if (header.is_complex && !has_complex_scalars) {
    lines.fail("the matrix is complex, and this petsc-mxp was built for a PETSc with real scalars");
  }
  const std::string symmetry =
      header.is_vector ? banner_word(lines, 4, {"general"})
                       : banner_word(lines, 4, {"general", "symmetric", "skew-symmetric", "skew", "hermitian"});
  header.size.is_mirrored = symmetry != "general";
  header.is_skew = symmetry.starts_with("skew");
  header.is_hermitian = symmetry == "hermitian";
  if (header.size.is_dense && header.is_pattern) lines.fail("an array cannot be a pattern");
  header.size.least_entry_bytes = header.size.is_dense ? 2 : 4;
  return header;
}

/// Such as "%%AMGX 2 2 diagonal sorted rhs". Other readers take this line for a comment.
void read_amgx_line(const Lines& lines, MarketHeader& header) {
  if (header.size.is_dense || header.is_vector) lines.fail("AmgX's header needs a matrix in coordinate format");
  header.dialect = Dialect::amgx;
  bool has_block_size = false;
  for (std::size_t i = 1; i < lines.fields().size(); ++i) {
    const std::string word = lower_case(lines.fields()[i]);
    if (word[0] == '%' || word[0] == '#') return;
    if (word == "base0") {
      header.first_index = 0;
    } else if (word == "diagonal") {
      header.has_diagonal = true;
    } else if (word == "rhs") {
      header.has_right_hand_side = true;
    } else if (word == "solution") {
      header.has_solution = true;
    } else if (word[0] >= '0' && word[0] <= '9') {
      const auto size = static_cast<std::int32_t>(lines.integer(i, "the block size", 1, largest_count));
      if (has_block_size && size != header.block_size) lines.fail("the blocks must be square");
      header.block_size = size;
      has_block_size = true;
    } else if (word != "sorted") {
      lines.fail("AmgX's header has ", shown(word),
                 " where it needs a block size or one of: base0, diagonal, rhs, solution, sorted");
    }
  }
}

/// Lis adds two numbers to the sizes, which say whether b and x follow, and a third if the rest is binary.
void read_lis_flags(const Lines& lines, MarketHeader& header) {
  if (header.dialect == Dialect::amgx) lines.fail("the file has both AmgX's header and Lis's sizes");
  if (lines.fields().size() == 6 && lines.fields()[5] != "0") {
    lines.fail("six sizes mark Lis's binary format, which is not read; write the file with LIS_FMT_MM");
  }
  header.dialect = Dialect::lis;
  header.has_right_hand_side = lines.integer(3, "Lis's flag for the right-hand side", 0, 1) == 1;
  header.has_solution = lines.integer(4, "Lis's flag for the solution", 0, 1) == 1;
}

void read_matrix_size(const Lines& lines, MarketHeader& header) {
  DeclaredSize& size = header.size;
  if (size.is_dense) {
    lines.expect(2, "the numbers of rows and columns");
  } else if (lines.fields().size() == 5 || lines.fields().size() == 6) {
    read_lis_flags(lines, header);
  } else {
    lines.expect(3, "the numbers of rows, columns and entries");
  }
  const std::int64_t rows = size.rows = lines.integer(0, "the number of rows", 1, largest_count);
  size.columns = lines.integer(1, "the number of columns", 1, largest_count);
  if (size.is_mirrored && rows != size.columns) lines.fail("a symmetric matrix must be square");
  if (rows % header.block_size != 0) lines.fail("the block size ", header.block_size, " does not divide ", rows);
  if (header.has_diagonal) size.diagonal_entries = rows * header.block_size;
  if (!size.is_dense) {
    size.entries = lines.integer(2, "the number of entries", 0, unbounded);
  } else {
    size.entries = size.is_mirrored ? rows * (header.is_skew ? rows - 1 : rows + 1) / 2 : rows * size.columns;
  }
}

/// Lis gives the length alone, and lists every entry. Others give the length and the number of entries.
void read_vector_size(const Lines& lines, MarketHeader& header) {
  DeclaredSize& size = header.size;
  const bool counts_entries = !size.is_dense && lines.fields().size() == 2;
  if (!counts_entries) lines.expect(1, "the vector's length");
  size.rows = lines.integer(0, "the length", 1, largest_count);
  size.columns = 1;
  size.entries = counts_entries ? lines.integer(1, "the number of entries", 0, unbounded) : size.rows;
  if (!size.is_dense && !counts_entries) header.dialect = Dialect::lis;
}

}  // namespace

void expect_entry(const Lines& lines, const MarketHeader& header, std::size_t indices) {
  // By the numbers of parts and of indices.
  constexpr const char* meanings[3][3] = {{"nothing", "an index", "a row and a column"},
                                          {"one value", "an index and a value", "a row, a column and a value"},
                                          {"a real and an imaginary part", "an index, a real and an imaginary part",
                                           "a row, a column, a real and an imaginary part"}};
  const std::size_t parts = header.is_pattern ? 0 : header.is_complex ? 2 : 1;
  lines.expect(indices + parts, meanings[parts][indices]);
}

Scalar read_value(const Lines& lines, const MarketHeader& header, std::size_t field) {
  if (header.is_pattern) return 1;
  const double real = lines.real(field);
  return from_parts<Scalar>(real, header.is_complex ? lines.real(field + 1) : 0);
}

void check_diagonal(const Lines& lines, const MarketHeader& header, Scalar value) {
  if (header.is_skew && value != 0) lines.fail("a skew-symmetric matrix has only zeros on its diagonal");
  if (header.is_hermitian && imaginary_part(value) != 0) {
    lines.fail("a Hermitian matrix has a real diagonal; if the matrix equals its transpose, say 'symmetric'");
  }
}

bool starts_with_banner(Lines& lines) {
  if (!lines.next()) lines.fail("the file is empty");
  const std::string first = lower_case(lines.fields()[0]);
  return first == "%%matrixmarket" || first == "%matrixmarket";
}

MarketHeader read_market_header(Lines& lines) {
  MarketHeader header = read_banner(lines);
  do {
    if (!lines.next()) lines.fail("the file is truncated before the matrix's size");
    const std::string first = lower_case(lines.fields()[0]);
    if (first == "%%amgx" || first == "%%nvamg") read_amgx_line(lines, header);
  } while (!lines.drop_comment());
  header.is_vector ? read_vector_size(lines, header) : read_matrix_size(lines, header);
  return header;
}

}  // namespace mxp::files
