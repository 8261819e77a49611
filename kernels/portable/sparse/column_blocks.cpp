#include "portable/sparse/column_blocks.hpp"

#include "portable/sparse/lane_groups.hpp"

namespace mxp::portable {
namespace {

struct CountScatteredRows {
  CsrPattern csr;
  Size span;

  KOKKOS_INLINE_FUNCTION void operator()(Size row, int& count) const {
    const std::int32_t* const at = csr.row_offsets + row;
    if (at[0] == at[1] || at[1] == at[2]) return;
    const auto middle = [&](int k) -> Size { return csr.column_indices[at[k] + (at[k + 1] - at[k]) / 2]; };
    count += csr.column_indices[at[2] - 1] - csr.column_indices[at[1]] > span &&
             Kokkos::abs(middle(1) - middle(0)) > span / 256;
  }
};

/// The row's first entry in this column or beyond.
KOKKOS_INLINE_FUNCTION int first_entry_from(const CsrPattern& csr, Size row, int column) {
  int low = csr.row_offsets[row];
  for (int high = csr.row_offsets[row + 1]; low < high;) {
    const int middle = low + (high - low) / 2;
    csr.column_indices[middle] < column ? low = middle + 1 : high = middle;
  }
  return low;
}

struct CountBlockEntries {
  using value_type = std::int32_t;

  CsrPattern csr;
  int first, last;
  std::int32_t *starts, *row_offsets;

  KOKKOS_INLINE_FUNCTION void operator()(Size row, std::int32_t& entries, bool is_final) const {
    const int start = first_entry_from(csr, row, first);
    if (is_final) starts[row] = start, row_offsets[row] = entries;
    entries += first_entry_from(csr, row, last) - start;
    if (is_final && row + 1 == csr.rows) row_offsets[row + 1] = entries;
  }
};

struct CopyBlockEntries {
  const std::int32_t *starts, *row_offsets, *from_columns;
  const Scalar* from_values;
  std::int32_t* columns;
  Scalar* values;

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int row) const {
    const int from = starts[row], to = row_offsets[row];
    group.each(
        [&](int k) {
          columns[to + k] = from_columns[from + k];
          values[to + k] = from_values[from + k];
        },
        row_offsets[row + 1] - to);
  }
};

}  // namespace

double share_of_scattered_rows(Stream stream, const CsrPattern& csr, Size span) {
  if (csr.rows < 2) return 0;
  int count = 0;
  Kokkos::parallel_reduce("count scattered rows", range(stream, csr.rows - 1), CountScatteredRows{csr, span}, count);
  return static_cast<double>(count) / csr.rows;
}

ColumnBlock take_columns(Runtime& runtime, const CsrPattern& csr, const Scalar* values, int first, int last) {
  const char* label = "block of columns of a sparse matrix";
  const Buffer<std::int32_t> starts(runtime, csr.rows, label);
  ColumnBlock block{.row_offsets = {runtime, csr.rows + 1, label}};
  Kokkos::parallel_scan("count the entries of a block of columns", range(runtime.stream(), csr.rows),
                        CountBlockEntries{csr, first, last, starts.data(), block.row_offsets.data()});
  const Size entries = read_back(runtime, block.row_offsets.data() + csr.rows);
  block.column_indices = {runtime, entries, label};
  block.values = {runtime, entries, label};
  block.pattern = {csr.rows, csr.columns, entries, block.row_offsets.data(), block.column_indices.data()};
  for_each_group("copy a block of columns", runtime.stream(), csr.rows,
                 CopyBlockEntries{starts.data(), block.row_offsets.data(), csr.column_indices, values,
                                  block.column_indices.data(), block.values.data()});
  return block;
}

}  // namespace mxp::portable
