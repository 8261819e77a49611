// Splits compressed sparse rows by columns, on the back end.
#pragma once

#include "api/buffer.hpp"
#include "api/sparse.hpp"

namespace mxp::portable {

/// The share of the rows that span more than so many columns, and do not follow the row before as those of a grid do:
/// their middle entries lie more than 1/256 of that apart. Waits.
double share_of_scattered_rows(Stream stream, const CsrPattern& csr, Size span);

/// A matrix of the same shape as its source, with the entries of some columns.
struct ColumnBlock {
  CsrPattern pattern;
  Buffer<std::int32_t> row_offsets, column_indices;
  Buffer<Scalar> values;
};

/// Those from `first` up to `last`. Waits.
ColumnBlock take_columns(Runtime& runtime, const CsrPattern& csr, const Scalar* values, int first, int last);

}  // namespace mxp::portable
