// Turns compressed sparse rows into the sliced layout, on the back end.
#pragma once

#include "api/buffer.hpp"
#include "api/sparse.hpp"
#include "sliced/values.hpp"

namespace mxp::portable {

/// A layout and the memory behind it.
struct SlicedPattern {
  sliced::Layout layout;
  sliced::Census census;

  Buffer<sliced::Slice> slices;
  Buffer<sliced::SliceIndices> slice_indices;
  Buffer<std::uint16_t> order;
  Buffer<std::uint8_t> patterns;
  Buffer<std::int32_t> table;
  Buffer<sliced::IndexUnit> indices;
  Buffer<sliced::Piece> pieces;
  Buffer<sliced::LongRow> long_rows;
  Buffer<std::int32_t> filled;  ///< the slices of rows that have entries
};

/// Waits once, to learn the sizes. Rows longer than `longest_lane`, which is at most 512, are cut into pieces.
SlicedPattern slice_pattern(Runtime& runtime, const CsrPattern& csr, int longest_lane);

/// Rounds the scaled values to the format. Codes of 8 bits or fewer are added to entries that must start as zero.
void store_values(Stream stream, const CsrPattern& csr, const CsrValues& source, const sliced::Layout& layout,
                  Format format, Format work, const sliced::Values& values);

/// The same for Storage::table, whose table must start as zero. False if too many values are distinct. Waits.
bool store_in_table(Runtime& runtime, const CsrPattern& csr, const CsrValues& source, const sliced::Layout& layout,
                    Format format, Format work, const sliced::Values& values);

/// SparseKernels::expand().
void expand_blocks(Stream stream, const BlockCsr& blocks, std::int32_t* row_offsets, std::int32_t* column_indices,
                   Scalar* values);

}  // namespace mxp::portable
