// Storage by diagonals (Saad, section 3.4), for the stencils of structured grids. The portable, CUDA and x86 kernels
// share it.
//
// Each diagonal has a value for every row, which is zero where the row has no such entry, and a bit for every row that
// tells whether it has one. There are no column indices. Scales serve slices of 32 rows, as in the sliced layout.
#pragma once

#include <cstdint>

#include "sliced/layout.hpp"

namespace mxp::diagonals {

using sliced::lanes;

/// The diagonals whose bits share a byte, and whose loads a GPU's thread has in flight together.
inline constexpr int batch = 7;
inline constexpr int most_diagonals = 4 * batch;
/// Values, masks and scales are padded to whole tiles of rows.
inline constexpr int tile_rows = 4 * lanes;

/// Diagonals are numbered from left to right. A set of them is a word with a bit for each.
struct Layout {
  std::int32_t rows = 0;
  std::int32_t count = 0;
  std::int32_t full_row = 0;  ///< one that has an entry on every diagonal
  std::int32_t pitch = 0;     ///< whole tiles and a slice, which keeps the diagonals out of one cache set
  /// Before the first value: a tile or more, and at least the largest offset.
  std::int32_t leading_zeros = 0;

  const std::int32_t* offsets = nullptr;  ///< column minus row
  std::uint8_t* masks = nullptr;          ///< `pitch` bytes for each batch

  MXP_INLINE int batches() const { return (count + batch - 1) / batch; }

  MXP_INLINE std::uint8_t* masks_of(int batch_number) const { return masks + Size{batch_number} * pitch; }
  MXP_INLINE std::uint32_t diagonals_of(int row) const {
    std::uint32_t set = 0;
    for (int b = 0; b < batches(); ++b) set |= std::uint32_t{masks_of(b)[row]} << b * batch;
    return set;
  }

  /// Where the value of row 0 lies. If a(i, i - d) = a(i - d, i), diagonal -d is diagonal d, read d places earlier.
  /// The diagonals are stored from right to left, so the d values before diagonal d are zeros.
  MXP_INLINE Size start_of(int k) const { return leading_zeros + Size{count - 1 - k} * pitch; }
  /// After the diagonals, each has `tile_rows` copies of its value in the full row.
  MXP_INLINE Size start_of_constant(int k) const { return start_of(-1) + k * tile_rows; }
  MXP_INLINE Size values() const { return start_of_constant(count); }
};

/// Sets of diagonals whose own values a product need not read.
struct Redundancy {
  std::uint32_t constant = 0;    ///< all entries have one finite value
  std::uint32_t mirrored = 0;    ///< below the main diagonal, and a_ij = a_ji
  std::uint32_t conjugated = 0;  ///< the same with the conjugate of a_ji
};

}  // namespace mxp::diagonals
