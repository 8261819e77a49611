// A CPU core gathers a row of a product in an array as long as the row could be. A GPU has no room for that: it finds a
// row's columns in a small hash table, and gives each entry of the product a thread that searches for its terms.
// Both look only at the first column of each run.
#include <algorithm>
#include <bit>
#include <cstring>

#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

using Scratch = Kokkos::View<Index*, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;

/// Enough vector lanes for rows of the average length.
int lanes_for(Size entries, Size rows) {
  return on_gpu ? static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<Size>(entries / (rows + 1), 2, 32))) : 1;
}

/// Calls visit(team, row) on one thread for each row, with that thread's vector lanes.
template <class Visit>
void for_rows(const char* label, Stream stream, Index rows, int lanes, const Visit& visit) {
  const int team_size = on_gpu ? 128 / lanes : 1, share = on_gpu ? team_size : 1024;
  Kokkos::parallel_for(
      label, TeamPolicy(space(stream), (rows + share - 1) / share, team_size, lanes), KOKKOS_LAMBDA(const Team& team) {
        const Index first = team.league_rank() * share;
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, first, Kokkos::min(first + share, rows)),
                             [&](Index row) { visit(team, row); });
      });
}

/// Counts or lists the columns of those rows of A B that a table of one capacity suits.
struct HashColumns {
  static constexpr Index unknown = -1, empty = -1;

  CsrPattern a, b;
  int run;
  Index* offsets;  ///< the rows' lengths while counting
  Index* columns;  ///< null while counting
  int capacity;    ///< a power of two
  int shortest;    ///< of the rows to list, in runs
  int level;       ///< of the scratch memory

  /// How many runs this lane has added to the table; more than its capacity if it gave up.
  template <class Added>
  KOKKOS_FUNCTION Index insert_row_of_b(Index row, const Scratch& table, const Added& added) const {
    const int patience = columns ? capacity : Kokkos::min(capacity, 48);
    Index count = 0;
    for (Index k = b.row_offsets[row]; k < b.row_offsets[row + 1]; k += run) {
      const Index column = b.column_indices[k];
      std::uint32_t slot = static_cast<std::uint32_t>(column) * 0x9e3779b1 >> 7;
      for (int probes = 0;; ++probes, ++slot) {
        if (probes == patience) return capacity + 1;
        Index* place = &table[slot & (capacity - 1)];
        Index found = *const_cast<volatile Index*>(place);
        if (found == empty) found = Kokkos::atomic_compare_exchange(place, Index{empty}, column);
        if (found == empty) {
          added(column);
          ++count;
        }
        if (found == empty || found == column) break;
      }
    }
    return count;
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Scratch table(team.thread_scratch(level), capacity + capacity / 2 + 1);
    Index *list = &table[capacity], *listed = &table[capacity + capacity / 2];
    const Size stride = Size{team.league_size()} * team.team_size();
    for (Size row = Size{team.league_rank()} * team.team_size() + team.team_rank(); row < a.rows; row += stride) {
      const Index length = columns ? (offsets[row + 1] - offsets[row]) / run : offsets[row];
      if (columns ? length < shortest || length > capacity / 2 : length != unknown) continue;
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, capacity), [&](int slot) {
        table[slot] = empty;
        if (slot == 0) *listed = 0;
      });
      const auto entries = Kokkos::ThreadVectorRange(team, a.row_offsets[row], a.row_offsets[row + 1]);
      if (!columns) {
        Size count = 0;
        Kokkos::parallel_reduce(
            entries,
            [&](Index k, Size& sum) {
              if (sum <= capacity) sum += insert_row_of_b(a.column_indices[k], table, [](Index) {});
            },
            count);
        Kokkos::single(Kokkos::PerThread(team),
                       [&] { offsets[row] = count > capacity ? unknown : static_cast<Index>(count * run); });
        continue;
      }
      Kokkos::parallel_for(entries, [&](Index k) {
        insert_row_of_b(a.column_indices[k], table,
                        [&](Index column) { list[Kokkos::atomic_fetch_add(listed, 1)] = column; });
      });
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, length), [&](Index k) {
        Index rank = 0;
        for (Index other = 0; other < length; ++other) rank += list[other] < list[k];
        for (int j = 0; j < run; ++j) columns[offsets[row] + rank * run + j] = list[k] + j;
      });
    }
  }
};

[[maybe_unused]] void hash_columns(Stream stream, HashColumns pass) {
  constexpr Size shared_bytes = 40 << 10, global_bytes = 256 << 20;
  const int lanes = pass.capacity > 128 ? 32 : lanes_for(pass.a.entries, pass.a.rows);
  const auto bytes = static_cast<Size>(Scratch::shmem_size(pass.capacity + pass.capacity / 2 + 1));
  pass.level = bytes > shared_bytes;
  const auto team_size = static_cast<int>(std::clamp<Size>(shared_bytes / bytes, 1, 128 / lanes));
  const Size teams = std::min(Size{pass.a.rows} / team_size + 1, pass.level ? global_bytes / bytes + 1 : 1 << 16);
  Kokkos::parallel_for("hash_columns",
                       TeamPolicy(space(stream), static_cast<int>(teams), team_size, lanes)
                           .set_scratch_size(pass.level, Kokkos::PerThread(bytes)),
                       pass);
}

[[maybe_unused]] void pattern_by_hashing(Runtime& runtime, CsrPattern a, CsrPattern b, int run, OwnedCsr& product) {
  constexpr int smallest_table = 32, growth = 4;
  const Stream stream = runtime.stream();
  Index* lengths = product.row_offsets.data();
  Kokkos::parallel_for(
      "forget_lengths", range(stream, a.rows), KOKKOS_LAMBDA(Size row) { lengths[row] = HashColumns::unknown; });
  Kokkos::MinMaxScalar<Index> extremes{HashColumns::unknown, 0};
  for (int capacity = smallest_table; extremes.min_val == HashColumns::unknown; capacity *= growth) {
    hash_columns(stream, {a, b, run, lengths, nullptr, capacity});
    Kokkos::parallel_reduce(
        "find_extremes", range(stream, a.rows),
        KOKKOS_LAMBDA(Size row, Kokkos::MinMaxScalar<Index> & found) {
          found.min_val = Kokkos::min(found.min_val, lengths[row]);
          found.max_val = Kokkos::max(found.max_val, lengths[row]);
        },
        Kokkos::MinMax<Index>(extremes));
  }
  lay_out_rows(runtime, product);
  for (int capacity = smallest_table, shortest = 1; shortest <= extremes.max_val / run; capacity *= growth) {
    hash_columns(stream, {a, b, run, lengths, product.column_indices.data(), capacity, shortest});
    shortest = capacity / 2 + 1;
  }
}

template <int run>
void values_by_searching(Stream stream, CsrBlock a, CsrBlock b, CsrPattern c, double* values) {
  for_rows(
      "search_terms", stream, c.rows, lanes_for(c.entries / run, c.rows), KOKKOS_LAMBDA(const Team& team, Index row) {
        const Index runs = (c.row_offsets[row + 1] - c.row_offsets[row]) / run;
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, runs), [&](Index number) {
          const Index at = c.row_offsets[row] + number * run, column = c.column_indices[at];
          double sums[run] = {};
          for (Index k = a.pattern.row_offsets[row]; k < a.pattern.row_offsets[row + 1]; ++k) {
            const Index* middle = b.pattern.row_offsets + a.pattern.column_indices[k];
            Index first = middle[0], count = (middle[1] - first) / run;
            if (count == 0) continue;
            for (; count > 1; count -= count / 2) {  // every lane takes the same number of turns
              if (b.pattern.column_indices[first + count / 2 * run] <= column) first += count / 2 * run;
            }
            if (b.pattern.column_indices[first] != column) continue;
            for (int j = 0; j < run; ++j) sums[j] += a.values[k] * b.values[first + j];
          }
          for (int j = 0; j < run; ++j) values[at + j] = sums[j];
        });
      });
}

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
/// so that a loop over each would mostly pay for its mispredicted end. They are strung together by whole blocks instead.
template <class Visit>
[[gnu::always_inline]] inline void for_terms(const CsrPattern& a, const CsrPattern& b, int run, Index row, const Visit& visit) {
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
[[maybe_unused]] void sort_distinct(Index* first, Index* last) {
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

[[maybe_unused]] void pattern_by_marking(Runtime& runtime, CsrPattern a, CsrPattern b, int run, OwnedCsr& product) {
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

template <int run>
void values_by_scattering(Runtime& runtime, CsrBlock a, CsrBlock b, CsrPattern c, double* values) {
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

template <int run>
void values_in_runs(Runtime& runtime, const CsrBlock& a, const CsrBlock& b, const CsrPattern& c, double* values) {
  if constexpr (on_gpu) {
    values_by_searching<run>(runtime.stream(), a, b, c, values);
  } else {
    values_by_scattering<run>(runtime, a, b, c, values);
  }
}

template <class T>
void multiply_dense_as(Stream stream, int order, const double* a, const T* x, T* y) {
  for_rows(
      "multiply_dense", stream, order, on_gpu ? 32 : 1, KOKKOS_LAMBDA(const Team& team, Index row) {
        double total = 0;
        Kokkos::parallel_reduce(
            Kokkos::ThreadVectorRange(team, order), [&](int j, double& sum) { sum += a[row * order + j] * x[j]; },
            total);
        Kokkos::single(Kokkos::PerThread(team), [&] { y[row] = static_cast<T>(total); });
      });
}

}  // namespace

OwnedCsr Multigrid::product_pattern(const CsrPattern& a, const CsrPattern& b, int run) {
  OwnedCsr product = start_rows(runtime_, a.rows, b.columns);
  if constexpr (on_gpu) {
    pattern_by_hashing(runtime_, a, b, run, product);
  } else {
    pattern_by_marking(runtime_, a, b, run, product);
  }
  return product;
}

void Multigrid::product_values(const CsrBlock& a, const CsrBlock& b, int run, const CsrPattern& product,
                               double* values) {
  const auto in_runs = run % 6 == 0 ? values_in_runs<6> : run % 3 == 0 ? values_in_runs<3> : values_in_runs<1>;
  in_runs(runtime_, a, b, product, values);
}

Transpose Multigrid::transpose_pattern(const CsrPattern& a) {
  Transpose result{start_rows(runtime_, a.columns, a.rows), Buffer<Index>(runtime_, a.entries, "transpose's origins")};
  Index* offsets = result.matrix.row_offsets.data();
  Kokkos::parallel_for(
      "count_transposed", range(stream_, a.entries),
      KOKKOS_LAMBDA(Size k) { Kokkos::atomic_inc(offsets + a.column_indices[k]); });
  lay_out_rows(runtime_, result.matrix);

  // Threads claim places in any order. Each entry then finds its true place by counting the earlier ones.
  const Buffer<Index> cursor_buffer(runtime_, a.columns, "transpose's cursors");
  const Buffer<Kokkos::pair<Index, Index>> claim_buffer(runtime_, a.entries, "transpose's entries");
  runtime_.copy(cursor_buffer.data(), offsets, cursor_buffer.bytes());
  Index *cursors = cursor_buffer.data(), *columns = result.matrix.column_indices.data(),
        *origins = result.origins.data();
  auto* claims = claim_buffer.data();
  Kokkos::parallel_for(
      "claim_places", range(stream_, a.rows), KOKKOS_LAMBDA(Size row) {
        for (Index k = a.row_offsets[row]; k < a.row_offsets[row + 1]; ++k) {
          claims[Kokkos::atomic_fetch_add(cursors + a.column_indices[k], 1)] = {k, static_cast<Index>(row)};
        }
      });
  const bool is_in_order = !on_gpu && Space().concurrency() == 1;
  for_rows(
      "order_claims", stream_, a.columns, lanes_for(a.entries, a.columns), KOKKOS_LAMBDA(const Team& team, Index row) {
        const Index first = offsets[row], last = offsets[row + 1];
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, first, last), [&](Index k) {
          Index place = is_in_order ? k : first;
          for (Index other = first; other < last && !is_in_order; ++other)
            place += claims[other].first < claims[k].first;
          origins[place] = claims[k].first;
          columns[place] = claims[k].second;
        });
      });
  return result;
}

void Multigrid::multiply_dense(int order, const double* a, Input x, void* y) {
  if (x.format == Format::fp32)
    return multiply_dense_as(stream_, order, a, static_cast<const float*>(x.data), static_cast<float*>(y));
  multiply_dense_as(stream_, order, a, static_cast<const double*>(x.data), static_cast<double*>(y));
}

}  // namespace mxp::portable
