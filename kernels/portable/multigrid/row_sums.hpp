// The two accumulators in which a CPU thread sums one row of a sparse product. Each lists the row's columns in the
// order of their first terms. Whether a column is new cannot be predicted, so no branch depends on it.
#pragma once

#include <cstring>
#include <vector>

#include "portable/multigrid/rows.hpp"

namespace mxp::portable {

/// For blocks, whose sums are kept side by side.
class BlockRowSum {
 public:
  BlockRowSum(Index columns, int block_entries) : places_(columns, -1), block_entries_(block_entries) {}

  /// Adds a term for each entry of a row of B, by add(entry's position, place of its column in this row).
  template <class Add>
  [[gnu::always_inline]] inline void add_row(const CsrPattern& b, Index row, const Add& add) {
    const Index first = b.row_offsets[row], last = b.row_offsets[row + 1];
    Index count = count_;
    if (count + last - first > capacity_) grow(count + last - first);
    Index *places = places_.data(), *columns = columns_.data();
    Scalar* values = values_.data();
    for (Index k = first; k < last; ++k) {
      const Index column = b.column_indices[k], known = places[column], is_new = known < 0;
      const Index place = known + (-is_new & (count + 1));
      count += is_new;
      places[column] = place;
      columns[place] = column;
      add(k, values, place);
    }
    count_ = count;
  }

  Index size() const { return count_; }
  const Index* columns() const { return columns_.data(); }
  const Scalar* values() const { return values_.data(); }
  const Scalar* sums_of(Index column) const { return &values_[Size{places_[column]} * block_entries_]; }

  void clear() {
    for (Index k = 0; k < count_; ++k) places_[columns_[k]] = -1;
    std::fill_n(values_.begin(), Size{std::exchange(count_, 0)} * block_entries_, 0);
  }

 private:
  [[gnu::noinline]] void grow(Size needed) {
    capacity_ = 2 * needed;
    columns_.resize(capacity_);
    values_.resize(capacity_ * block_entries_);
  }

  std::vector<Index> places_, columns_;
  std::vector<Scalar> values_;
  Size capacity_ = 0;
  int block_entries_;
  Index count_ = 0;
};

/// For single entries, whose time would go to the ends of short loops and to loads that wait for the address of an
/// earlier store. So the terms are first copied to one list, in chunks of a fixed size, and then read a group at a
/// time.
class ScalarRowSum {
 public:
  explicit ScalarRowSum(Index columns) : sums_(columns + group), is_listed_(columns + group) {
    std::fill_n(is_listed_.end() - group, group, 1);
  }

  /// Becomes the product of a sparse row with B, most of whose rows should have about `chunk` entries or more.
  template <int chunk>
  void multiply(const Index* middles, const Scalar* factors, Index count, const CsrBlock& b) {
    const Size terms = list_terms<chunk>(middles, factors, count, b);
    Index* columns = columns_.data();
    Scalar *values = values_.data(), *sums = sums_.data();
    std::uint8_t *is_listed = is_listed_.data(), *is_old = is_old_.data();
    for (int k = 0; k < group; ++k) columns[terms + k] = b.pattern.columns + k, values[terms + k] = 0;
    for (Size first = 0; first < terms; first += group) {
      for_group(columns + first, [&](int k, Index column) {
        sums[column] += values[first + k];
        is_old[first + k] = std::exchange(is_listed[column], 1);
      });
    }
    Size size = 0;
    for (Size first = 0; first < terms; first += group) {
      std::uint64_t flags = 0;
      for (int k = 0; k < group; ++k) flags |= std::uint64_t{is_old[first + k]} << 8 * k;
      for_group(columns + first, [&](int k, Index column) {
        columns[size] = column;
        size += ~flags >> 8 * k & 1;
      });
    }
    for (Size k = 0; k < size; ++k) values[k] = sums[columns[k]];
    size_ = static_cast<Index>(size);
  }

  Index size() const { return size_; }
  const Index* columns() const { return columns_.data(); }
  const Scalar* values() const { return values_.data(); }
  const Scalar* sums_of(Index column) const { return &sums_[column]; }

  void clear() {
    const Index* columns = columns_.data();
    Scalar* sums = sums_.data();
    std::uint8_t* is_listed = is_listed_.data();
    for (Index k = 0, size = size_; k < size; ++k) sums[columns[k]] = 0, is_listed[columns[k]] = 0;
  }

 private:
  static constexpr int group = 8;

  /// Loads all the columns before the first visit.
  template <class Visit>
  [[gnu::always_inline]] static inline void for_group(const Index* columns, const Visit& visit) {
    Index loaded[group];
    MXP_UNROLL
    for (int k = 0; k < group; ++k) loaded[k] = columns[k];
    MXP_UNROLL
    for (int k = 0; k < group; ++k) visit(k, loaded[k]);
  }

  template <int chunk>
  Size list_terms(const Index* middles, const Scalar* factors, Index count, const CsrBlock& b) {
    static_assert(chunk <= group);
    if (std::ssize(rows_) < count) rows_.resize(2 * Size{count});
    std::pair<Index, Index>* rows = rows_.data();
    Size terms = 0;
    for (Index k = 0; k < count; ++k) {
      rows[k] = {b.pattern.row_offsets[middles[k]], length_of_row(b.pattern, middles[k])};
      __builtin_prefetch(b.values + rows[k].first);
      __builtin_prefetch(b.pattern.column_indices + rows[k].first);
      terms += rows[k].second;
    }
    if (std::ssize(columns_) < terms + group) {
      columns_.resize(2 * terms + group), values_.resize(columns_.size()), is_old_.resize(columns_.size());
    }
    Index* columns = columns_.data();
    Scalar* values = values_.data();
    for (Index k = 0; k < count; ++k) {
      const auto [first, length] = rows[k];
      const Scalar factor = factors[k];
      const auto copy = [&, first = first](Index from, int size) {
        Scalar entries[chunk];
        std::memcpy(entries, b.values + first + from, size * sizeof(Scalar));
        std::memcpy(columns + from, b.pattern.column_indices + first + from, size * sizeof(Index));
        for (int l = 0; l < size; ++l) values[from + l] = factor * entries[l];
      };
      if (b.pattern.entries - first - length >= chunk) {
        for (Index from = 0; from < length; from += chunk) copy(from, chunk);
      } else {
        for (Index from = 0; from < length; ++from) copy(from, 1);
      }
      columns += length, values += length;
    }
    return terms;
  }

  std::vector<Scalar> sums_, values_;
  std::vector<std::uint8_t> is_listed_, is_old_;
  std::vector<Index> columns_;
  std::vector<std::pair<Index, Index>> rows_;  ///< the start and length of each row of B
  Index size_ = 0;
};

}  // namespace mxp::portable
