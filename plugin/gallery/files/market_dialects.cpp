#include "files/market_dialects.hpp"

#include <algorithm>
#include <span>

namespace mxp::files {
namespace {

/// Numbers that lines may group in any way.
struct Numbers {
  std::vector<double> values;
  std::vector<bool> is_whole;  ///< written with digits alone
};

Numbers read_to_end(Lines& lines, std::size_t most) {
  Numbers numbers;
  while (lines.next_data()) {
    for (std::size_t i = 0; i < lines.fields().size(); ++i) {
      if (numbers.values.size() == most) lines.fail("the file goes on after all that AmgX's header declares");
      numbers.values.push_back(lines.real(i));
      numbers.is_whole.push_back(lines.fields()[i].find_first_not_of("0123456789") == std::string_view::npos);
    }
  }
  return numbers;
}

/// Each block is stored row by row.
void add_diagonal(const Lines& lines, const MarketHeader& header, std::span<const double> values,
                  std::vector<Entry>& entries) {
  const std::int32_t b = header.block_size;
  for (std::int32_t row = 0; row < header.size.rows; ++row) {
    for (std::int32_t k = 0; k < b; ++k) {
      const double value = values[static_cast<std::size_t>(row) * b + k];
      const std::int32_t column = row / b * b + k;
      if (row == column) check_diagonal(lines, header, value);
      entries.push_back({row, column, value});
    }
  }
}

}  // namespace

// AmgX writes each vector's length before it, but its reader expects none, so files come both ways. The count of the
// numbers tells which.
std::vector<Scalar> read_amgx_appendix(Lines& lines, const MarketHeader& header, std::vector<Entry>& entries) {
  const std::size_t n = header.size.rows, diagonal = header.size.diagonal_entries;
  const std::size_t vectors = header.has_right_hand_side + header.has_solution, least = diagonal + vectors * n;
  if (header.is_complex && least > 0) lines.fail("AmgX's diagonal and vectors are read from real files only");
  const Numbers numbers = read_to_end(lines, least + vectors);
  const std::size_t count = numbers.values.size();
  const bool has_lengths = count > least;
  if (count != least && count != least + vectors) {
    lines.fail("AmgX's header declares ", least, " values after the entries, or ", least + vectors,
               " with each vector's length, and the file has ", count, "; is it truncated?");
  }
  for (std::size_t at = diagonal; has_lengths && at < count; at += n + 1) {
    if (numbers.values[at] != static_cast<double>(n)) {
      lines.fail("a vector has more than ", n, " values, or its length is given as ", numbers.values[at]);
    }
  }
  // A file that lost its last lines could pass for one without lengths.
  if (!has_lengths && vectors > 0 && n > 1 && numbers.is_whole[diagonal] &&
      numbers.values[diagonal] == static_cast<double>(n)) {
    const auto first = numbers.is_whole.begin() + diagonal;
    if (std::count(first, first + n, true) == 1) {
      lines.fail("the file is truncated if ", n, " is the vector's length; if it is the first value, write ", n, ".0");
    }
  }

  if (header.has_diagonal) add_diagonal(lines, header, numbers.values, entries);
  if (!header.has_right_hand_side) return {};
  const auto first = numbers.values.begin() + diagonal + has_lengths;
  return {first, first + n};
}

std::vector<Scalar> read_lis_vector(Lines& lines, const MarketHeader& header, std::int32_t size, const char* name) {
  std::vector<Scalar> values(size);
  std::vector<bool> is_given(size);
  for (std::int32_t count = 0; count < size; ++count) {
    if (!lines.next_data()) lines.fail("the file is truncated after ", count, " of ", size, " entries of ", name);
    header.is_complex ? expect_entry(lines, header, 1) : lines.expect(2, "an index and a value");
    const std::int64_t i = lines.integer(0, "the index", 1, size) - 1;
    if (is_given[i]) lines.fail("entry ", i + 1, " of ", name, " is given twice");
    is_given[i] = true;
    values[i] = header.is_complex ? read_value(lines, header, 1) : lines.real(1);
  }
  return values;
}

}  // namespace mxp::files
