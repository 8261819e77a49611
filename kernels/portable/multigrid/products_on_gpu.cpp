// R (A P) on a GPU, which has no room for an array as long as a product's row could be. It finds a row's columns in a
// small hash table, and gives each row of each block a thread that searches for its terms.
#include "portable/multigrid/long_rows.hpp"
#include "portable/multigrid/products.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

using Scratch = Kokkos::View<Index*, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;

/// Finds the columns of A B, in those rows that fill at most half of a hash table of the given capacity.
struct HashColumns {
  static constexpr Index unknown = -1, empty = -1;

  CsrPattern a, b;
  Index* lengths;        ///< of the rows, where they are still unknown; null once they are offsets
  const Index* offsets;  ///< of the rows' columns; null to give each row capacity / 2 places
  Index* columns;        ///< null if they are only counted
  int capacity;          ///< a power of two
  int shortest;          ///< of the rows to list at their offsets
  int level;             ///< of the scratch memory

  /// Lists the new columns too, and gives up when the list is full.
  KOKKOS_FUNCTION void insert_row_of_b(Index row, Index* table, Index* list, Index* listed) const {
    for (Index k = b.row_offsets[row], last = b.row_offsets[row + 1]; k < last; ++k) {
      const Index column = b.column_indices[k];
      for (std::uint32_t slot = static_cast<std::uint32_t>(column) * 0x9e3779b1 >> 7;; ++slot) {
        Index* place = &table[slot & (capacity - 1)];
        Index found = *const_cast<volatile Index*>(place);
        if (found == column) break;
        if (*const_cast<volatile Index*>(listed) > capacity / 2) return;
        if (found == empty) found = Kokkos::atomic_compare_exchange(place, Index{empty}, column);
        if (found == empty) {
          if (const Index count = Kokkos::atomic_fetch_add(listed, 1); count < capacity / 2) list[count] = column;
        }
        if (found == empty || found == column) break;
      }
    }
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Scratch table(team.thread_scratch(level), capacity + capacity / 2 + 1);
    Index *list = &table[capacity], *listed = &table[capacity + capacity / 2];
    const Size stride = Size{team.league_size()} * team.team_size();
    for (Size row = Size{team.league_rank()} * team.team_size() + team.team_rank(); row < a.rows; row += stride) {
      Index length = lengths ? lengths[row] : offsets[row + 1] - offsets[row];
      if (lengths ? length != unknown : length < shortest || length > capacity / 2) continue;
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, capacity), [&](int slot) {
        table[slot] = empty;
        if (slot == 0) *listed = 0;
      });
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, a.row_offsets[row], a.row_offsets[row + 1]),
                           [&](Index k) { insert_row_of_b(a.column_indices[k], table.data(), list, listed); });
      length = *const_cast<volatile Index*>(listed);
      const bool fits = length <= capacity / 2;
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, fits && columns ? length : 0), [&](Index k) {
        const bool stays = length > longest_sorted_row;
        Index rank = stays ? k : 0;
        for (Index other = 0; other < length && !stays; ++other) rank += list[other] < list[k];
        columns[(offsets ? offsets[row] : row * (capacity / 2)) + rank] = list[k];
      });
      if (lengths && fits) lengths[row] = length;
    }
  }
};

void hash_columns(Stream stream, HashColumns pass) {
  constexpr Size shared_bytes = 40 << 10, global_bytes = 256 << 20;
  const int lanes = pass.capacity > 256 ? warp_size() : lanes_for(pass.a.entries, pass.a.rows);
  const auto bytes = static_cast<Size>(Scratch::shmem_size(pass.capacity + pass.capacity / 2 + 1));
  pass.level = bytes > shared_bytes;
  const int in_a_warp = warp_size() / lanes;  // Kokkos counts the scratch memory of whole warps
  const auto team_size = in_a_warp * static_cast<int>(std::clamp<Size>(shared_bytes / (in_a_warp * bytes), 1, 4));
  const Size teams = std::min(Size{pass.a.rows} / team_size + 1, pass.level ? global_bytes / bytes + 1 : 1 << 16);
  Kokkos::parallel_for("hash_columns",
                       TeamPolicy(space(stream), static_cast<int>(teams), team_size, lanes)
                           .set_scratch_size(pass.level, Kokkos::PerThread(bytes)),
                       pass);
}

struct ProductRows {
  Index longest = 0;
  bool has_unknown = false, has_costly = false;
};

/// Of the lengths that HashColumns has counted so far. One maximum finds all three, since each implies that the next
/// needs no answer or a safe one.
ProductRows survey_lengths(Stream stream, CsrPattern a, const Index* lengths) {
  constexpr Size unknown = Size{1} << 33, costly = Size{1} << 32;
  Size found = 0;
  Kokkos::parallel_reduce(
      "survey_lengths", range(stream, a.rows),
      KOKKOS_LAMBDA(Size row, Size & most) {
        const Index length = lengths[row];
        const Size flag = is_costly(length_of_row(a, row), length) ? costly : 0;
        most = Kokkos::max(most, length == HashColumns::unknown ? unknown : flag + length);
      },
      Kokkos::Max<Size>(found));
  if (found >= unknown) return {.has_unknown = true};
  return {static_cast<Index>(std::max<Size>(found, 0) % costly), false, found >= costly};
}

/// The pattern of A B. False if it would have more than `most_entries` scalar entries.
bool find_pattern(Runtime& runtime, const NodeCsr& a, const NodeCsr& b, Size most_entries, OwnedCsr& product,
                  bool& has_costly_rows) {
  constexpr int growth = 4;
  const Stream stream = runtime.stream();
  OwnedCsr c = start_rows(runtime, a.pattern.rows, b.pattern.columns);
  c.height = a.height, c.width = b.width;
  Index* lengths = c.row_offsets.data();
  Kokkos::parallel_for(
      "forget_lengths", range(stream, c.rows), KOKKOS_LAMBDA(Size row) { lengths[row] = HashColumns::unknown; });
  // Most rows fit a first table with a place for each term, and keep their columns. Only longer ones are hashed again.
  const Size terms =
      (a.pattern.entries / (Size{a.pattern.rows} + 1) + 1) * (b.pattern.entries / (Size{b.pattern.rows} + 1) + 1);
  const int first_table = static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<Size>(terms, 32, 256))),
            width = first_table / 2;
  const Buffer<Index> short_rows(runtime, Size{c.rows} * width, "columns of a Galerkin product");
  ProductRows rows{.has_unknown = true};
  for (int capacity = first_table; rows.has_unknown; capacity *= growth) {
    hash_columns(stream, {a.pattern, b.pattern, lengths, nullptr, capacity == first_table ? short_rows.data() : nullptr,
                          capacity});
    rows = survey_lengths(stream, a.pattern, lengths);
  }
  if (!lay_out_rows(runtime, c, most_entries / (c.height * c.width))) return false;

  const CsrPattern pattern = c.pattern();
  Index *const from = short_rows.data(), *const to = c.column_indices.data();
  Kokkos::parallel_for(
      "place_short_rows", range(stream, short_rows.size()), KOKKOS_LAMBDA(Size item) {
        const Size row = item >> Kokkos::countr_zero(static_cast<unsigned>(width));
        const Index k = item & (width - 1), length = length_of_row(pattern, row);
        if (k < length && length <= width) to[pattern.row_offsets[row] + k] = from[item];
      });
  const Index longest = rows.has_costly ? longest_row(stream, pattern) : rows.longest;
  for (int capacity = growth * first_table, shortest = width + 1; shortest <= longest; capacity *= growth) {
    hash_columns(stream, {a.pattern, b.pattern, nullptr, pattern.row_offsets, to, capacity, shortest});
    shortest = capacity / 2 + 1;
  }
  if (longest > longest_sorted_row) sort_long_rows(runtime, c.pattern(), c.column_indices.data());
  has_costly_rows |= rows.has_costly;
  product = std::move(c);
  return true;
}

/// `run` consecutive entries of C = A B. With `is_scalar`, the blocks are known to be single entries.
template <int run, bool is_scalar>
struct SearchTerms {
  NodeCsr a, b, c;
  Scalar* values;

  KOKKOS_FUNCTION void operator()(Size item) const {
    const int runs = is_scalar ? 1 : c.width / run, in_block = is_scalar ? 1 : c.height * runs;
    const int inner = is_scalar ? 1 : a.width, i = item % in_block / runs, first = item % runs * run;
    const auto block = static_cast<Index>(item / in_block);
    const Index row = last_at_most(c.pattern.row_offsets, 0, c.pattern.rows, block);
    const Index column = c.pattern.column_indices[block], length = length_of_row(a.pattern, row);
    if (is_costly(length, length_of_row(c.pattern, row))) return;

    const Index* middles = a.pattern.column_indices + a.pattern.row_offsets[row];
    const Scalar* factors = a.values + a.place_of(row, i, a.pattern.row_offsets[row]);
    Scalar sums[run] = {};
    for (Index k = 0; k < length; ++k) {
      const Index middle = middles[k], found = find_entry(b.pattern, middle, column);
      if (found < 0) continue;
      for (int m = 0; m < inner; ++m) {
        const Scalar* terms = b.values + (is_scalar ? found : b.place_of(middle, m, found) + first);
        for (int j = 0; j < run; ++j) sums[j] += factors[k * inner + m] * terms[j];
      }
    }
    for (int j = 0; j < run; ++j) values[c.place_of(row, i, block) + first + j] = sums[j];
  }
};

void find_values(Runtime& runtime, const NodeCsr& a, const NodeCsr& b, bool has_costly_rows, OwnedCsr& c) {
  c.provide_values(runtime, "Galerkin product");
  const auto search = [&](int run, const auto& kernel) {
    Kokkos::parallel_for("search_terms", range(runtime.stream(), c.scalar_entries() / run), kernel);
  };
  if (a.height * a.width * b.width == 1) {
    search(1, SearchTerms<1, true>{a, b, c.blocks(), c.values.data()});
  } else if (c.width % 6 == 0) {
    search(6, SearchTerms<6, false>{a, b, c.blocks(), c.values.data()});
  } else {
    search(1, SearchTerms<1, false>{a, b, c.blocks(), c.values.data()});
  }
  if (has_costly_rows) multiply_costly_rows(runtime, a, b, c);
}

}  // namespace

bool multiply_twice(Runtime& runtime, const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                    GalerkinProduct& product) {
  OwnedCsr& a_p = product.a_p;
  if (!product.coarse.has_pattern()) {
    find_pattern(runtime, a, p, unlimited, a_p, product.has_costly_rows);
    if (!find_pattern(runtime, r, a_p.blocks(), most_entries, product.coarse, product.has_costly_rows)) return false;
  }
  find_values(runtime, a, p, product.has_costly_rows, a_p);
  find_values(runtime, r, a_p.blocks(), product.has_costly_rows, product.coarse);
  a_p.values = {};
  return true;
}

}  // namespace mxp::portable
