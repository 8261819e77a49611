// (R A) P on a CPU, by Gustavson's algorithm. A thread forms one row of R A and multiplies it by P at once, so the
// intermediate product is never stored, and one pass gives both the pattern and the values.
#include <algorithm>
#include <deque>
#include <exception>
#include <vector>

#include "portable/multigrid/products.hpp"
#include "portable/multigrid/row_sums.hpp"

namespace mxp::portable {
namespace {

/// A short list is sorted by counting, which has no branches to mispredict.
void sort_distinct(const Index* __restrict items, int length, Index* __restrict sorted) {
  if (length > 96) return std::sort(sorted, std::copy_n(items, length, sorted));
  for (int k = 0; k < length; ++k) {
    int rank = 0;
    for (int other = 0; other < length; ++other) rank += items[other] < items[k];
    sorted[rank] = items[k];
  }
}

/// Consecutive rows of the product. They are kept in pieces of a fixed capacity, since their total is not known.
struct ProductPiece {
  static constexpr Size capacity = 1 << 13;

  std::vector<Index> columns;
  std::vector<Scalar> values;
};

/// Returns the row's length.
template <class RowSum>
[[gnu::always_inline]] inline Index append_row(const RowSum& row, int size, std::deque<ProductPiece>& pieces) {
  const Index length = row.size();
  const Size entries = Size{length} * size * size;
  if (pieces.empty() || pieces.back().values.size() + entries > pieces.back().values.capacity())
    pieces.emplace_back().values.reserve(ProductPiece::capacity);
  auto& [columns, values] = pieces.back();
  columns.resize(columns.size() + length);
  values.resize(values.size() + entries);
  Index* sorted = columns.data() + columns.size() - length;
  Scalar* next = values.data() + values.size() - entries;
  sort_distinct(row.columns(), length, sorted);
  for (int i = 0; i < size; ++i) {
    for (Index k = 0; k < length; ++k) {
      for (int j = 0; j < size; ++j) *next++ = row.sums_of(sorted[k])[i * size + j];
    }
  }
  return length;
}

/// One thread's rows. It stores their lengths, and gives up after more than `most` entries.
void multiply_scalar_rows(NodeCsr r, NodeCsr a, NodeCsr p, Index row, Index end, Size most, Index* lengths,
                          std::deque<ProductPiece>& pieces) {
  ScalarRowSum r_a(a.pattern.columns), r_a_p(p.pattern.columns);
  for (; row < end && most >= 0; ++row) {
    const Index first = r.pattern.row_offsets[row];
    r_a.multiply<8>(r.pattern.column_indices + first, r.values + first, length_of_row(r.pattern, row),
                    {a.pattern, a.values});
    r_a_p.multiply<4>(r_a.columns(), r_a.values(), r_a.size(), {p.pattern, p.values});
    most -= lengths[row] = append_row(r_a_p, 1, pieces);
    r_a.clear();
    r_a_p.clear();
  }
}

/// to[x][j] += sum over m of left(x, m) right[m][j], where j runs along rows in memory.
template <class Left>
[[gnu::always_inline]] inline void add_block_product(int rows, int inner, int width, const Left& left,
                                                     const Scalar* __restrict right, Size pitch,
                                                     Scalar* __restrict to) {
  for (int x = 0; x < rows; ++x, to += width) {
    Scalar sums[largest_node];
    for (int j = 0; j < width; ++j) sums[j] = to[j];
    for (int m = 0; m < inner; ++m) {
      const Scalar factor = left(x, m);
      for (int j = 0; j < width; ++j) sums[j] += factor * right[m * pitch + j];
    }
    for (int j = 0; j < width; ++j) to[j] = sums[j];
  }
}

/// The same for blocks. Their sizes are the template's, or if those are 0 the matrices'.
template <int known_fine, int known_coarse>
void multiply_rows(NodeCsr r, NodeCsr a, NodeCsr p, Index row, Index end, Size most, Index* lengths,
                   std::deque<ProductPiece>& pieces) {
  const int fine = known_fine ? known_fine : a.height, coarse = known_coarse ? known_coarse : p.width;
  r.height = p.width = coarse;
  r.width = a.height = a.width = p.height = fine;
  BlockRowSum r_a(a.pattern.columns, fine * coarse), r_a_p(p.pattern.columns, coarse * coarse);
  for (; row < end && most >= 0; ++row) {
    for (Index k = r.pattern.row_offsets[row]; k < r.pattern.row_offsets[row + 1]; ++k) {
      // The blocks of R and of R A are held transposed, so that the innermost loops are the longest.
      Scalar r_block[(known_fine ? known_fine : largest_node) * (known_coarse ? known_coarse : largest_node)];
      for (int i = 0; i < coarse; ++i) {
        for (int m = 0; m < fine; ++m) r_block[m * coarse + i] = r.values[r.place_of(row, i, k) + m];
      }
      const Index middle = r.pattern.column_indices[k];
      const Scalar* start = a.values + a.place_of(middle, 0, a.pattern.row_offsets[middle]);
      const Size first = a.pattern.row_offsets[middle], pitch = Size{length_of_row(a.pattern, middle)} * fine;
      r_a.add_row(a.pattern, middle, [&](Index l, Scalar* sums, Size place) {
        const auto transposed = [&](int x, int m) { return start[m * pitch + (l - first) * fine + x]; };
        add_block_product(fine, fine, coarse, transposed, r_block, coarse, sums + place * fine * coarse);
      });
    }
    for (Index k = 0; k < r_a.size(); ++k) {
      const Index middle = r_a.columns()[k];
      const Scalar *block = r_a.values() + Size{k} * fine * coarse,
                   *start = p.values + p.place_of(middle, 0, p.pattern.row_offsets[middle]);
      const Size first = p.pattern.row_offsets[middle], pitch = Size{length_of_row(p.pattern, middle)} * coarse;
      r_a_p.add_row(p.pattern, middle, [&](Index l, Scalar* sums, Size place) {
        const auto transposed = [&](int x, int m) { return block[m * coarse + x]; };
        add_block_product(coarse, fine, coarse, transposed, start + (l - first) * coarse, pitch,
                          sums + place * coarse * coarse);
      });
    }

    most -= lengths[row] = append_row(r_a_p, coarse, pieces);
    r_a.clear();
    r_a_p.clear();
  }
}

/// 3D elasticity and flow get loops of known lengths.
auto multiply_rows_for(int fine, int coarse) {
  if (fine == 1 && coarse == 1) return multiply_scalar_rows;
  if (fine == 3 && coarse == 6) return multiply_rows<3, 6>;
  if (fine == 5 && coarse == 5) return multiply_rows<5, 5>;
  return fine == 6 && coarse == 6 ? multiply_rows<6, 6> : multiply_rows<0, 0>;
}

/// Calls work(thread) on each thread.
template <class Work>
void on_host_threads(const char* label, int threads, const Work& work) {
  std::vector<std::exception_ptr> failures(threads);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), [&](Size thread) {
    try {
      work(thread);
    } catch (...) {
      failures[thread] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace

bool multiply_row_by_row(Runtime& runtime, const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                         GalerkinProduct& product) {
  const int threads = Kokkos::DefaultHostExecutionSpace().concurrency(), block_entries = p.width * p.width;
  const Size most = product.coarse.has_pattern() ? unlimited : most_entries / block_entries;
  OwnedCsr& c = product.coarse = start_rows(runtime, r.pattern.rows, p.pattern.columns);
  c.height = c.width = p.width;
  const auto first_row = [&](Size thread) { return static_cast<Index>(thread * c.rows / threads); };
  std::vector<std::deque<ProductPiece>> pieces(threads);
  on_host_threads("multiply_rows", threads, [&](Size thread) {
    multiply_rows_for(a.height, p.width)(r, a, p, first_row(thread), first_row(thread + 1), most, c.row_offsets.data(),
                                         pieces[thread]);
  });
  if (!lay_out_rows(runtime, c, most)) {
    c = {};
    return false;
  }
  c.provide_values(runtime, "Galerkin product");
  on_host_threads("join_pieces", threads, [&](Size thread) {
    for (Size next = c.row_offsets.data()[first_row(thread)]; ProductPiece & piece : pieces[thread]) {
      std::ranges::copy(piece.columns, c.column_indices.data() + next);
      std::ranges::copy(piece.values, c.values.data() + next * block_entries);
      next += std::ssize(std::exchange(piece, {}).columns);
    }
  });
  return true;
}

}  // namespace mxp::portable
