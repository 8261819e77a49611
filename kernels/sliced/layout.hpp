// The sliced storage of a sparse matrix, which the portable, CUDA and x86 kernels share.
//
// A slice gives one row to each of its 32 lanes, and pads them to its longest. Where that would waste much, the rows of
// a window are first sorted by length. A row too long for a lane is cut into pieces: slices whose lanes share the row.
#pragma once

#include <cstdint>

#include "api/device.hpp"
#include "formats/host_device.hpp"

namespace mxp::sliced {

inline constexpr int lanes = 32;
inline constexpr int window = 1024;
inline constexpr int piece_length = 32 * lanes;
inline constexpr std::uint16_t no_row = 0xffff;

/// How a slice names its columns. Padding is a zero in the row's last column, so it needs no test.
enum class Indexing : std::uint8_t {
  table,    ///< one byte a row names a list of offsets from the diagonal
  gaps,     ///< 16 bits an entry: the distance from the row's previous column
  columns,  ///< 32 bits an entry
};

inline constexpr int table_patterns = 256;
inline constexpr int table_pitch = 128;
inline constexpr int empty_pattern = table_patterns - 1;

/// A step is one entry of each lane.
struct alignas(8) Slice {
  std::uint32_t first_step;
  std::uint32_t shape;  ///< one word, which a kernel can load long before it takes it apart

  static MXP_INLINE Slice of(std::uint32_t first_step, int steps, Indexing indexing, bool is_sorted) {
    return {first_step, steps | static_cast<std::uint32_t>(indexing) << 16 | std::uint32_t{is_sorted} << 24};
  }
  MXP_INLINE int steps() const { return static_cast<int>(shape & 0xffff); }
  MXP_INLINE Indexing indexing() const { return static_cast<Indexing>(shape >> 16 & 3); }
  MXP_INLINE bool is_sorted() const { return shape >> 24; }
};

/// The indices of a slice that does not use the table. A lane with the same columns as the one before it, as in the
/// rows of a block, stores none.
struct alignas(16) SliceIndices {
  std::uint32_t first_unit;
  std::int32_t origin;     ///< what each row's first gap is measured from
  std::uint32_t leaders;   ///< a bit for each lane that stores indices
  std::uint32_t occupied;  ///< a bit for each lane that has entries; the others point at the origin
};

struct alignas(16) IndexUnit {
  unsigned char bytes[16];
};

struct Piece {
  std::int32_t row;
  std::int32_t first_entry;  ///< within the row
};

struct LongRow {
  std::int32_t row;
  std::int32_t first_piece;
  std::int32_t pieces;
};

struct Layout {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  std::int32_t longest_lane = 0;  ///< longer rows are cut into pieces
  std::int32_t slice_count = 0;
  std::int32_t piece_count = 0;
  std::int32_t long_row_count = 0;

  Slice* slices = nullptr;  ///< the slices of rows, then the pieces
  SliceIndices* slice_indices = nullptr;
  std::uint16_t* order = nullptr;    ///< for each lane of a sorted window, its row within the window or no_row
  std::uint8_t* patterns = nullptr;  ///< for each lane of a table slice
  std::int32_t* table = nullptr;
  IndexUnit* indices = nullptr;
  Piece* pieces = nullptr;
  LongRow* long_rows = nullptr;

  /// The row of the lane at 32 slice + lane, or -1.
  MXP_INLINE int row_at(int position, bool is_sorted) const {
    return row_in_window(position, is_sorted ? order[position] : position & (window - 1));
  }
  MXP_INLINE int row_in_window(int position, int place) const {
    const int row = (position & ~(window - 1)) + place;
    return place != no_row && row < rows ? row : -1;
  }
};

/// The tallies of a layout.
struct Census {
  Size steps = 0;  ///< of the slices of rows
  Size index_units = 0;
  std::int32_t piece_steps = 0;
  std::int32_t pieces = 0;
  std::int32_t long_rows = 0;
  std::int32_t filled = 0;  ///< slices of rows that have entries; the counts below are among these
  std::int32_t with_gaps = 0;
  std::int32_t with_columns = 0;
  std::int32_t sharing = 0;
  std::int32_t sorted = 0;

  MXP_INLINE Census& operator+=(const Census& other) {
    steps += other.steps;
    index_units += other.index_units;
    piece_steps += other.piece_steps;
    pieces += other.pieces;
    long_rows += other.long_rows;
    filled += other.filled;
    with_gaps += other.with_gaps;
    with_columns += other.with_columns;
    sharing += other.sharing;
    sorted += other.sorted;
    return *this;
  }
};

MXP_INLINE int count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

/// Which of the slice's stored index lanes serves this lane.
MXP_INLINE int leader_of(std::uint32_t leaders, int lane) { return count_bits(leaders << (lanes - 1 - lane)) - 1; }

}  // namespace mxp::sliced
