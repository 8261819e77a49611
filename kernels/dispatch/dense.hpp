// Which block operations a dense factorization gets, and the shape of the CUDA panel kernel.
#pragma once

#include <algorithm>

#include "dispatch/kernel_choice.hpp"
#include "formats/format.hpp"
#include "formats/integers.hpp"

namespace mxp::dispatch {

/// The bytes of registers that hold a thread's row of a panel. A taller panel is a half or a quarter as wide.
inline constexpr int dense_row_bytes = 512;
inline constexpr int most_panel_blocks = 128;
inline constexpr int most_cluster_blocks = 16;
inline constexpr Size dense_shared_memory = 72 << 10;

/// The rows that fit a multiprocessor's 64 K registers, beside the warp that exchanges pivots with the other blocks.
constexpr int most_panel_rows(Size row_bytes) {
  return row_bytes == dense_row_bytes ? 352 : row_bytes == dense_row_bytes / 2 ? 512 : 864;
}

/// The bytes in a row of the widest panel that fits the registers, or 0. The rows are padded to a multiple of 128.
constexpr int panel_row_bytes(int multiprocessors, Size rows) {
  const Size blocks = std::min(multiprocessors, most_panel_blocks);
  for (int bytes = dense_row_bytes; bytes >= dense_row_bytes / 4; bytes /= 2) {
    if (round_up(rows, 128) <= blocks * most_panel_rows(bytes)) return bytes;
  }
  return 0;
}

/// The rows of one thread block. Each block needs a multiprocessor of its own, and smaller ones are faster, down to one
/// warp for each of its four schedulers.
constexpr int panel_block_rows(int multiprocessors, Size rows) {
  const Size warp_in_each = Size{32} * std::min(multiprocessors, most_panel_blocks);
  return static_cast<int>(std::max<Size>(ceil_div(rows, warp_in_each), 4) * 32);
}

/// The multiprocessors that look-ahead may use for an update while panels of so many rows are factored. At least a
/// quarter stay with the panels, for the products between them. So do three more than a panel fills, since the update's
/// blocks may be scheduled in clusters.
constexpr int spare_multiprocessors(int multiprocessors, Size rows) {
  const Size filled = round_up(rows, 128) / most_panel_rows(panel_row_bytes(multiprocessors, rows));
  const Size needed = std::max<Size>(filled + 3, multiprocessors / 4);
  return static_cast<int>(std::max<Size>(multiprocessors - needed, 0) / 4 * 4);
}

KernelChoice choose_block_operations(const Device& device, const Settings& settings, Size order,
                                     Format work = Format::fp32);

}  // namespace mxp::dispatch
