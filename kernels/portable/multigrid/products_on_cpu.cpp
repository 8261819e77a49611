// A CPU core gathers a row of a product in an array as long as the row could be.
#include <algorithm>
#include <cstring>

#include "portable/multigrid/products.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// Calls visit(row, array) for each row, where each thread has an array of its own for B's columns, which starts at 0.
template <class T, class Visit>
void with_row_arrays(const char* label, Runtime& runtime, Index rows, Index columns, const Visit& visit) {
  const int threads = Kokkos::DefaultHostExecutionSpace().concurrency();
  Buffer<T> arrays(runtime, Size{threads} * columns, "row accumulators");
  arrays.zero();
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), [&](Size thread) {
    const auto last = static_cast<Index>((thread + 1) * rows / threads);
    for (auto row = static_cast<Index>(thread * rows / threads); row < last; ++row) {
      visit(row, arrays.data() + thread * columns);
    }
  });
}

/// Calls visit(column) for the first column of each run that a row of A B has a term in. B's rows are short and uneven,
/// so that a loop over each would mostly pay for its mispredicted end. They are strung together by whole blocks
/// instead.
template <class Visit>
[[gnu::always_inline]] inline void for_terms(const CsrPattern& a, const CsrPattern& b, int run, Index row,
                                             const Visit& visit) {
  constexpr int block = 16, capacity = 1024;
  Index strung[capacity + block];
  int count = 0;
  const auto flush = [&] {
    for (int i = 0; i < count; i += run) visit(strung[i]);
    count = 0;
  };
  for (Index k = a.row_offsets[row]; k < a.row_offsets[row + 1]; ++k) {
    const Index first = b.row_offsets[a.column_indices[k]], last = b.row_offsets[a.column_indices[k] + 1];
    if (last - first > block || b.entries - first < block) {
      for (Index l = first; l < last; l += run) visit(b.column_indices[l]);
      continue;
    }
    std::memcpy(strung + count, b.column_indices + first, block * sizeof(Index));
    if ((count += last - first) > capacity) flush();
  }
  flush();
}

/// A short list is sorted by counting, which has no branches to mispredict.
void sort_distinct(Index* first, Index* last) {
  constexpr int longest = 64;
  const auto length = static_cast<int>(last - first);
  if (length > longest) return std::sort(first, last);
  Index items[longest], ranks[longest];
  std::copy(first, last, items);
  for (int k = 0; k < length; ++k) {
    ranks[k] = 0;
    for (int other = 0; other < length; ++other) ranks[k] += items[other] < items[k];
  }
  for (int k = 0; k < length; ++k) first[ranks[k]] = items[k];
}

template <int run>
void scatter_terms(Runtime& runtime, CsrBlock a, CsrBlock b, CsrPattern c, double* values) {
  with_row_arrays<double>("scatter_terms", runtime, c.rows, c.columns, [&](Index row, double* sums) {
    for (Index k = a.pattern.row_offsets[row]; k < a.pattern.row_offsets[row + 1]; ++k) {
      const Index* middle = b.pattern.row_offsets + a.pattern.column_indices[k];
      const double factor = a.values[k];
      for (Index l = middle[0]; l < middle[1]; l += run) {
        double* __restrict const sum = sums + b.pattern.column_indices[l];
        const double* __restrict const term = b.values + l;
        for (int j = 0; j < run; ++j) sum[j] += factor * term[j];
      }
    }
    for (Index k = c.row_offsets[row]; k < c.row_offsets[row + 1]; ++k)
      values[k] = std::exchange(sums[c.column_indices[k]], 0);
  });
}

}  // namespace

void pattern_by_marking(Runtime& runtime, CsrPattern a, CsrPattern b, int run, OwnedCsr& product) {
  Index* offsets = product.row_offsets.data();
  with_row_arrays<Index>("count_columns", runtime, a.rows, b.columns, [&](Index row, Index* marks) {
    Index count = 0;
    for_terms(a, b, run, row, [&](Index column) { count += std::exchange(marks[column], row + 1) != row + 1; });
    offsets[row] = count * run;
  });
  lay_out_rows(runtime, product);
  with_row_arrays<Index>("list_columns", runtime, a.rows, b.columns, [&](Index row, Index* marks) {
    Index *const first = product.column_indices.data() + offsets[row], *last = first;
    for_terms(a, b, run, row, [&](Index column) {
      if (marks[column] == row + 1) return;
      marks[column] = row + 1;
      *last++ = column;
    });
    sort_distinct(first, last);
    for (Size k = (last - first) * run - 1; run > 1 && k > 0; --k) first[k] = first[k / run] + k % run;
  });
}

void values_by_scattering(Runtime& runtime, const CsrBlock& a, const CsrBlock& b, int run, const CsrPattern& product,
                          double* values) {
  const auto in_runs = run % 6 == 0 ? scatter_terms<6> : run % 3 == 0 ? scatter_terms<3> : scatter_terms<1>;
  in_runs(runtime, a, b, product, values);
}

}  // namespace mxp::portable
