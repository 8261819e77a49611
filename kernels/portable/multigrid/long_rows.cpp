#include "portable/multigrid/long_rows.hpp"

#include <utility>
#include <vector>

namespace mxp::portable {
namespace {

std::vector<Index> offsets_of(Runtime& runtime, const CsrPattern& a) {
  return download(runtime, a.row_offsets, Size{a.rows} + 1);
}

}  // namespace

Index longest_row(Stream stream, CsrPattern a) {
  Index longest = 0;
  Kokkos::parallel_reduce(
      "find_longest_row", range(stream, a.rows),
      KOKKOS_LAMBDA(Size row, Index & found) { found = Kokkos::max(found, length_of_row(a, row)); },
      Kokkos::Max<Index>(longest));
  return longest;
}

void sort_long_rows(Runtime& runtime, const CsrPattern& a, Index* indices) {
  const std::vector<Index> offsets = offsets_of(runtime, a);
  for (Index row = 0; row < a.rows; ++row) {
    const Index length = offsets[row + 1] - offsets[row];
    if (length <= longest_sorted_row) continue;
    std::vector<Index> own = download(runtime, indices + offsets[row], length);
    std::sort(own.begin(), own.end());
    runtime.upload(indices + offsets[row], own.data(), own.size() * sizeof(Index));
  }
}

void multiply_costly_rows(Runtime& runtime, const NodeCsr& a, const NodeCsr& b, OwnedCsr& c) {
  const std::vector<Index> a_offsets = offsets_of(runtime, a.pattern), b_offsets = offsets_of(runtime, b.pattern),
                           c_offsets = offsets_of(runtime, c.pattern());
  const std::vector<Index> b_columns = download(runtime, b.pattern.column_indices, b.pattern.entries);
  const std::vector<Scalar> b_values = download(runtime, b.values, b.pattern.entries * b.height * b.width);
  const NodeCsr host_b{{.row_offsets = b_offsets.data()}, nullptr, b.height, b.width};

  std::vector<Scalar> sums(Size{c.columns} * c.width), result;
  for (Index row = 0; row < c.rows; ++row) {
    const Size first = a_offsets[row], length = a_offsets[row + 1] - first, count = c_offsets[row + 1] - c_offsets[row];
    if (!is_costly(length, count)) continue;
    const std::vector<Index> middles = download(runtime, a.pattern.column_indices + first, length);
    const std::vector<Index> columns = download(runtime, c.column_indices.data() + c_offsets[row], count);
    result.clear();
    for (int i = 0; i < a.height; ++i) {
      const auto factors = download(runtime, a.values + (first * a.height + i * length) * a.width, length * a.width);
      for (Size k = 0; k < std::ssize(factors); ++k) {
        const Index middle = middles[k / a.width];
        for (Index l = b_offsets[middle]; l < b_offsets[middle + 1]; ++l) {
          const Scalar* terms = &b_values[host_b.place_of(middle, static_cast<int>(k % a.width), l)];
          for (int j = 0; j < c.width; ++j) sums[Size{b_columns[l]} * c.width + j] += factors[k] * terms[j];
        }
      }
      for (const Size column : columns) {
        for (int j = 0; j < c.width; ++j) result.push_back(std::exchange(sums[column * c.width + j], 0));
      }
    }
    runtime.upload(c.values.data() + Size{c_offsets[row]} * c.height * c.width, result.data(),
                   result.size() * sizeof(Scalar));
  }
}

}  // namespace mxp::portable
