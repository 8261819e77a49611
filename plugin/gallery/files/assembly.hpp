// What the readers of both formats share.
#pragma once

#include <limits>

#include "files/input.hpp"
#include "problems/csr.hpp"

namespace mxp::files {

/// The most rows, and the most stored entries of a sparse matrix.
inline constexpr std::int64_t largest_count = std::numeric_limits<std::int32_t>::max() - 1;

struct Entry {
  std::int32_t row;
  std::int32_t column;
  Scalar value;
};

/// What a header says is to come.
struct DeclaredSize {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;           ///< that the file lists
  std::int64_t diagonal_entries;  ///< that follow the list, in an AmgX file
  bool is_dense;
  bool is_mirrored;  ///< symmetric, Hermitian or skew-symmetric, with each pair listed once
  int least_entry_bytes;
};

/// Throws unless the matrix is square, and the file and the memory can hold it.
void check_size(const Input& input, const DeclaredSize& size);

/// Throws unless a Table may have this shape.
void check_table_size(const Input& input, std::int64_t rows, std::int64_t columns, std::int32_t most_rows);

/// The same entries by columns.
std::vector<Scalar> from_rows(const std::vector<Scalar>& by_rows, std::int64_t columns);

/// Sorts the entries and sums duplicates, in linear time.
problems::Csr<std::int32_t> assemble(const Input& input, std::int32_t size, std::vector<Entry> entries);

}  // namespace mxp::files
