#include <algorithm>

#include "formats/integers.hpp"
#include "portable/sparse/diagonals.hpp"
#include "portable/sparse/lane_groups.hpp"
#include "portable/vector/launch.hpp"

namespace mxp::portable {
namespace {

/// With more padding than this, a matrix without symmetry would move more bytes than it does in slices.
constexpr double most_padding_of_diagonals = 0.15;

/// A row's length in the high half of a word, and its number in the low one.
struct LongestRow {
  using value_type = std::int64_t;

  CsrPattern csr;

  KOKKOS_INLINE_FUNCTION void init(value_type& longest) const { longest = 0; }
  KOKKOS_INLINE_FUNCTION void join(value_type& longest, const value_type& other) const {
    longest = Kokkos::max(longest, other);
  }
  KOKKOS_INLINE_FUNCTION void operator()(Size row, value_type& longest) const {
    join(longest, value_type{entries_of_row(csr, static_cast<int>(row)).count} << 32 | row);
  }
};

/// Stores the masks, and finds whether an entry lies on none of the diagonals.
struct MarkDiagonals {
  using value_type = int;

  CsrPattern csr;
  diagonals::Layout layout;

  KOKKOS_INLINE_FUNCTION void init(int& has_stray) const { has_stray = 0; }
  KOKKOS_INLINE_FUNCTION void join(int& has_stray, const int& other) const { has_stray |= other; }
  KOKKOS_INLINE_FUNCTION void operator()(Size row, int& has_stray) const {
    using diagonals::batch;
    if (has_stray) return;
    std::uint32_t set = 0;
    int entry = csr.row_offsets[row];
    const int end = csr.row_offsets[row + 1];
    if (end - entry == layout.count) {  // no load then waits for another
      for (int k = 0; k < layout.count; ++k) has_stray |= csr.column_indices[entry + k] - row != layout.offsets[k];
      set = (1U << layout.count) - 1;
    } else {
      for (int k = 0; k < layout.count && entry < end; ++k) {
        if (csr.column_indices[entry] - row != layout.offsets[k]) continue;
        set |= 1U << k;
        ++entry;
      }
      has_stray = entry < end;
    }
    for (int b = 0; b < layout.batches(); ++b) layout.masks_of(b)[row] = set >> b * batch & ((1 << batch) - 1);
  }
};

struct ExpandDiagonals {
  using value_type = std::int32_t;

  diagonals::Layout layout;
  std::int32_t *row_offsets, *column_indices;

  KOKKOS_INLINE_FUNCTION void operator()(Size row, std::int32_t& entry, bool is_final) const {
    const std::uint32_t set = layout.diagonals_of(static_cast<int>(row));
    for (int k = 0, to = entry; is_final && k < layout.count; ++k) {
      if (set >> k & 1) column_indices[to++] = static_cast<std::int32_t>(row + layout.offsets[k]);
    }
    if (is_final && row == 0) row_offsets[0] = 0;
    entry += sliced::count_bits(set);
    if (is_final) row_offsets[row + 1] = entry;
  }
};

}  // namespace

int DiagonalPattern::mirror_of(int k) const {
  const auto found = std::find(host_offsets.begin(), host_offsets.end(), -host_offsets[k]);
  return host_offsets[k] < 0 && found != host_offsets.end() ? static_cast<int>(found - host_offsets.begin()) : -1;
}

std::optional<DiagonalPattern> find_diagonals(Runtime& runtime, const CsrPattern& csr) {
  using diagonals::lanes, diagonals::most_diagonals;
  if (csr.rows != csr.columns || csr.entries == 0 || csr.entries > Size{most_diagonals} * csr.rows) return {};
  const std::int64_t longest = reduce_indices("find the longest row", runtime.stream(), csr.rows, LongestRow{csr});
  const auto count = static_cast<std::int32_t>(longest >> 32), full_row = static_cast<std::int32_t>(longest);
  const double padding = 1.0 * count * csr.rows / static_cast<double>(csr.entries) - 1;
  if (count > most_diagonals || padding > most_padding_of_diagonals) return {};

  DiagonalPattern found{{csr.rows, count, full_row, round_up(csr.rows, diagonals::tile_rows) + lanes}};
  std::vector<std::int32_t>& offsets = found.host_offsets;
  offsets.resize(count);
  runtime.download(offsets.data(), csr.column_indices + read_back(runtime, csr.row_offsets + full_row),
                   count * sizeof(std::int32_t));
  for (std::int32_t& offset : offsets) offset -= full_row;
  if (std::adjacent_find(offsets.begin(), offsets.end(), std::greater_equal()) != offsets.end()) return {};

  const char* label = "indices of a sparse matrix";
  found.offsets = Buffer<std::int32_t>(runtime, offsets, label);
  found.masks = Buffer<std::uint8_t>(runtime, Size{found.layout.batches()} * found.layout.pitch, label);
  found.masks.zero();
  found.layout.leading_zeros = round_up(std::max(offsets.back(), 1), diagonals::tile_rows);
  found.layout.offsets = found.offsets.data();
  found.layout.masks = found.masks.data();
  if (reduce_indices("mark diagonals", runtime.stream(), csr.rows, MarkDiagonals{csr, found.layout})) return {};
  return found;
}

void expand_diagonals(Stream stream, const diagonals::Layout& layout, std::int32_t* row_offsets,
                      std::int32_t* column_indices) {
  Kokkos::parallel_scan("expand diagonals", range(stream, layout.rows),
                        ExpandDiagonals{layout, row_offsets, column_indices});
}

}  // namespace mxp::portable
