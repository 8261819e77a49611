#include "files/assembly.hpp"

#include <cmath>
#include <numeric>

#include "files/files.hpp"
#include "problems/memory.hpp"

namespace mxp::files {
namespace {

/// A stable counting sort.
std::vector<Entry> sorted_by(std::int32_t Entry::*key, std::int32_t size, const std::vector<Entry>& entries) {
  std::vector<std::int32_t> next(size + 1);
  for (const Entry& entry : entries) ++next[entry.*key + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Entry> sorted(entries.size());
  for (const Entry& entry : entries) sorted[next[entry.*key]++] = entry;
  return sorted;
}

}  // namespace

void check_size(const Input& input, const DeclaredSize& size) {
  const std::int64_t n = size.rows;
  if (n != size.columns) input.fail("the matrix is ", n, " x ", size.columns, ", and must be square");
  const auto refuse = [&](const auto&... cause) {
    input.fail("the header declares ", n, " rows and ", size.entries, " entries, ", cause...);
  };
  const auto entries = static_cast<double>(size.entries);
  const auto diagonal = static_cast<double>(size.diagonal_entries);
  if (entries * size.least_entry_bytes + diagonal > input.most_bytes()) {
    refuse("more than the file holds; is it truncated?");
  }

  const double stored = (size.is_mirrored ? 2 * entries : entries) + diagonal;
  const double bytes = size.is_dense ? 2.0 * sizeof(Scalar) * n * n : 2.0 * sizeof(Entry) * stored;
  if (const std::string shortage = problems::memory_shortage(bytes); !shortage.empty()) refuse("which ", shortage);
  if (size.is_dense) return;
  if (stored > largest_count) refuse("and a sparse file's limit is ", largest_count, " with both triangles counted");
  // Otherwise a few bytes could ask for any amount of work.
  if (n > stored + 1e6) refuse("which leaves over a million rows empty");
}

void check_table_size(const Input& input, std::int64_t rows, std::int64_t columns, std::int32_t most_rows) {
  if (columns > Table::most_columns)
    input.fail("there are more than ", Table::most_columns, " columns; each vector or coordinate must be a column");
  if (rows > most_rows) input.fail("there are more rows than the matrix's ", most_rows);
}

std::vector<Scalar> from_rows(const std::vector<Scalar>& by_rows, std::int64_t columns) {
  std::vector<Scalar> by_columns(by_rows.size());
  const std::int64_t rows = std::ssize(by_rows) / columns;
  for (std::int64_t k = 0; k < rows * columns; ++k) by_columns[k / columns + rows * (k % columns)] = by_rows[k];
  return by_columns;
}

problems::Csr<std::int32_t> assemble(const Input& input, std::int32_t size, std::vector<Entry> entries) {
  entries = sorted_by(&Entry::column, size, entries);
  entries = sorted_by(&Entry::row, size, entries);
  problems::Csr<std::int32_t> csr;
  csr.offsets.resize(size + 1);
  csr.columns.reserve(entries.size());
  csr.values.reserve(entries.size());
  for (const auto& [row, column, value] : entries) {
    if (csr.offsets[row + 1] > 0 && csr.columns.back() == column) {
      csr.values.back() += value;
      if (std::isinf(largest_part(csr.values.back())))
        input.fail("the entries at (", row + 1, ", ", column + 1, ") sum to Inf");
    } else {
      ++csr.offsets[row + 1];
      csr.columns.push_back(column);
      csr.values.push_back(value);
    }
  }
  std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
  return csr;
}

}  // namespace mxp::files
