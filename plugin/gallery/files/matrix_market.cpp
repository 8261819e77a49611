#include "files/matrix_market.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "files/market_dialects.hpp"

namespace mxp::files {
namespace {

/// SuiteSparse serves its matrices in tar archives, and people compress files with what they have.
void refuse_archives(Input& input) {
  constexpr std::size_t tar_mark = 257;
  const std::string_view start = input.peek(tar_mark + 5);
  const auto refuse = [&](const char* kind) { input.fail("this is ", kind, " archive; unpack it first"); };
  if (start.size() > tar_mark && start.substr(tar_mark).starts_with("ustar") && start[tar_mark - 1] == 0)
    refuse("a tar");
  if (start.starts_with("PK\3\4")) refuse("a zip");
  if (start.starts_with("BZh")) refuse("a bzip2");
  if (start.starts_with("\3757zXZ")) refuse("an xz");
}

void next_entry(Lines& lines, std::int64_t done, std::int64_t total) {
  if (!lines.next_data()) lines.fail("the file is truncated after ", done, " of ", total, " entries");
}

void expect_end(Lines& lines) {
  if (lines.next_data()) lines.fail("the file goes on after the entries that its header declares");
}

/// Column-major. A symmetric array lists its lower triangle, and a skew-symmetric one leaves out the diagonal too.
std::vector<Scalar> read_array(Lines& lines, const MarketHeader& header) {
  const DeclaredSize& size = header.size;
  std::vector<Scalar> values(size.rows * size.columns);
  std::int64_t done = 0;
  for (std::int64_t j = 0; j < size.columns; ++j) {
    for (std::int64_t i = size.is_mirrored ? j + header.is_skew : 0; i < size.rows; ++i) {
      next_entry(lines, done++, size.entries);
      expect_entry(lines, header, 0);
      const Scalar value = values[i + size.rows * j] = read_value(lines, header, 0);
      if (i == j) check_diagonal(lines, header, value);
      if (size.is_mirrored && i != j) values[j + size.rows * i] = header.mirror_image(value);
    }
  }
  return values;
}

/// The entry on the current line, with indices from zero.
Entry parse_entry(const Lines& lines, const MarketHeader& header) {
  const auto index = [&](std::size_t field, const char* name, std::int64_t count) {
    const int first = header.first_index;
    return static_cast<std::int32_t>(lines.integer(field, name, first, count - 1 + first) - first);
  };
  expect_entry(lines, header, header.is_vector ? 1 : 2);
  if (header.is_vector) return {index(0, "the index", header.size.rows), 0, read_value(lines, header, 1)};
  return {index(0, "the row", header.size.rows), index(1, "the column", header.size.columns),
          read_value(lines, header, 2)};
}

/// Finds a position that a symmetric file gives along with its mirror image. It remembers nothing while the entries
/// stay in one triangle, as most files' do.
class MirrorCheck {
 public:
  /// Whether the last entry's mirror image is among those before it. To be called after each new entry.
  bool repeats_a_pair(const std::vector<Entry>& entries) {
    const Entry& last = entries.back();
    has_lower_ |= last.row > last.column;
    has_upper_ |= last.row < last.column;
    if (!has_lower_ || !has_upper_) return false;
    for (; seen_ < entries.size(); ++seen_) positions_.insert(key(entries[seen_].row, entries[seen_].column));
    return last.row != last.column && positions_.contains(key(last.column, last.row));
  }

 private:
  static std::int64_t key(std::int64_t row, std::int64_t column) { return row << 32 | column; }

  bool has_lower_ = false, has_upper_ = false;
  std::size_t seen_ = 0;
  std::unordered_set<std::int64_t> positions_;
};

/// With the mirror images of a symmetric matrix's entries.
std::vector<Entry> read_coordinates(Lines& lines, const MarketHeader& header) {
  const DeclaredSize& size = header.size;
  std::vector<Entry> entries;
  entries.reserve((size.is_mirrored ? 2 * size.entries : size.entries) + size.diagonal_entries);
  MirrorCheck mirror_check;
  for (std::int64_t done = 0; done < size.entries; ++done) {
    next_entry(lines, done, size.entries);
    const auto [row, column, value] = entries.emplace_back(parse_entry(lines, header));
    if (row == column) check_diagonal(lines, header, value);
    if (header.has_diagonal && row / header.block_size == column / header.block_size && value != 0) {
      lines.fail("AmgX's header says that the diagonal follows the entries, and this entry lies in it");
    }
    if (size.is_mirrored && mirror_check.repeats_a_pair(entries)) {
      const std::int32_t i = row + header.first_index, j = column + header.first_index;
      lines.fail("a symmetric file gives each pair once, and this has both (", i, ", ", j, ") and (", j, ", ", i,
                 "); if it lists the whole matrix, say 'general'");
    }
  }
  for (std::int64_t k = 0; size.is_mirrored && k < size.entries; ++k) {
    const auto [row, column, value] = entries[k];
    if (row != column) entries.push_back({column, row, header.mirror_image(value)});
  }
  return entries;
}

/// One row or one column.
std::vector<Scalar> read_sparse_vector(Lines& lines, const MarketHeader& header, std::int32_t size) {
  std::vector<Scalar> values(size);
  for (std::int64_t done = 0; done < header.size.entries; ++done) {
    next_entry(lines, done, header.size.entries);
    const auto [row, column, value] = parse_entry(lines, header);
    if (std::isinf(largest_part(values[row + column] += value)))
      lines.fail("the entries at ", row + column + 1, " sum to Inf");
  }
  return values;
}

/// The current line is the file's first.
std::vector<Scalar> read_bare_list(Lines& lines, std::int32_t size) {
  if (lines.fields()[0] == "#LIS") lines.fail("Lis's own format is not read; write the file with LIS_FMT_MM");
  std::vector<Scalar> values;
  for (bool more = lines.drop_comment() || lines.next_data(); more; more = lines.next_data()) {
    if (std::ssize(values) == size) lines.fail("the list has more entries than the matrix's ", size, " rows");
    lines.expect(1, "a Matrix Market banner, or one value a line");
    values.emplace_back(lines.real(0));
  }
  if (std::ssize(values) < size) lines.fail("the list has ", values.size(), " entries, and the matrix ", size, " rows");
  return values;
}

/// The current line is the file's first.
Table read_bare_table(Lines& lines, const Input& input, std::int32_t most_rows) {
  Table table;
  for (bool more = lines.drop_comment() || lines.next_data(); more; more = lines.next_data()) {
    if (table.rows++ == 0) table.columns = static_cast<int>(lines.fields().size());
    check_table_size(input, table.rows, table.columns, most_rows);
    lines.expect(table.columns, "as many values as the first line");
    for (int column = 0; column < table.columns; ++column) table.values.emplace_back(lines.real(column));
  }
  if (table.rows == 0) lines.fail("the file has only comments");
  table.values = from_rows(table.values, table.columns);
  return table;
}

}  // namespace

Matrix read_market_matrix(Input& input) {
  refuse_archives(input);
  Lines lines(input);
  if (!starts_with_banner(lines)) {
    lines.fail("the file starts with ", shown(lines.fields()[0]), ", not with %%MatrixMarket or PETSc's binary header");
  }
  const MarketHeader header = read_market_header(lines);
  if (header.is_vector) lines.fail("the file holds a vector, not a matrix");
  check_size(input, header.size);

  Matrix matrix{.size = static_cast<std::int32_t>(header.size.rows), .block_size = header.block_size};
  if (header.size.is_dense) {
    matrix.dense = read_array(lines, header);
    expect_end(lines);
    return matrix;
  }
  std::vector<Entry> entries = read_coordinates(lines, header);
  if (header.dialect == Dialect::amgx) {
    matrix.right_hand_side = read_amgx_appendix(lines, header, entries);
  } else if (header.dialect == Dialect::lis) {
    if (header.has_right_hand_side)
      matrix.right_hand_side = read_lis_vector(lines, header, matrix.size, "the right-hand side");
    if (header.has_solution) read_lis_vector(lines, header, matrix.size, "the solution");
  }
  expect_end(lines);
  matrix.sparse = assemble(input, matrix.size, std::move(entries));
  return matrix;
}

std::vector<Scalar> read_market_vector(Input& input, std::int32_t size) {
  refuse_archives(input);
  Lines lines(input);
  if (!starts_with_banner(lines)) return read_bare_list(lines, size);
  const MarketHeader header = read_market_header(lines);
  const std::int64_t rows = header.size.rows, columns = header.size.columns;
  if (std::min(rows, columns) != 1 || std::max(rows, columns) != size) {
    lines.fail("the file holds ", rows, " x ", columns, " entries, and the matrix needs one right-hand side of ", size,
               " x 1");
  }
  if (header.has_diagonal || header.has_right_hand_side || header.has_solution) {
    lines.fail("the header declares a whole system, and a right-hand side alone is needed");
  }
  const bool is_from_lis = header.is_vector && header.dialect == Dialect::lis;
  std::vector<Scalar> values = header.size.is_dense ? read_array(lines, header)
                               : is_from_lis        ? read_lis_vector(lines, header, size, "the vector")
                                                    : read_sparse_vector(lines, header, size);
  expect_end(lines);
  return values;
}

Table read_market_table(Input& input, std::int32_t most_rows) {
  refuse_archives(input);
  Lines lines(input);
  if (!starts_with_banner(lines)) return read_bare_table(lines, input, most_rows);
  const MarketHeader header = read_market_header(lines);
  if (!header.size.is_dense) lines.fail("the file lists its entries by their places, and must be an array");
  check_table_size(input, header.size.rows, header.size.columns, most_rows);
  Table table{static_cast<std::int32_t>(header.size.rows), static_cast<int>(header.size.columns),
              read_array(lines, header)};
  expect_end(lines);
  return table;
}

}  // namespace mxp::files
