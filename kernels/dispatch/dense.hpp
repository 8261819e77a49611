// Which block operations a dense factorization gets, and the shape of the CUDA panel kernel.
#pragma once

#include <algorithm>

#include "dispatch/kernel_choice.hpp"
#include "formats/integers.hpp"

namespace mxp::dispatch {

/// The registers that a thread gives to its row of a panel. A panel that is too tall for that gets half as many.
inline constexpr int dense_row_bytes = 512;
inline constexpr int most_panel_blocks = 128;
inline constexpr Size dense_shared_memory = 72 << 10;

/// What a multiprocessor's 64 K registers hold, beside one warp that carries the messages.
constexpr int most_panel_rows(Size row_bytes) { return row_bytes == dense_row_bytes ? 352 : 512; }

/// For a matrix whose order is then padded to a multiple of 128. 0 if no panel fits the registers.
constexpr int panel_row_bytes(int multiprocessors, Size order) {
  const Size blocks = std::min(multiprocessors, most_panel_blocks), rows = round_up(order, 128);
  if (rows <= blocks * most_panel_rows(dense_row_bytes)) return dense_row_bytes;
  return rows <= blocks * most_panel_rows(dense_row_bytes / 2) ? dense_row_bytes / 2 : 0;
}

/// Small blocks update their rows soonest, down to a warp for each scheduler. Each needs a multiprocessor of its own.
constexpr int panel_block_rows(int multiprocessors, Size rows) {
  const Size warp_in_each = Size{32} * std::min(multiprocessors, most_panel_blocks);
  return static_cast<int>(std::max<Size>(ceil_div(rows, warp_in_each), 4) * 32);
}

/// What panels of so many rows can do without. They keep a quarter for the products between them, and a few more than
/// they fill, since the kernels beside them may come in clusters.
constexpr int spare_multiprocessors(int multiprocessors, Size rows, int row_bytes) {
  const Size needed = std::max<Size>(rows / most_panel_rows(row_bytes) + 3, multiprocessors / 4);
  return static_cast<int>(std::max<Size>(multiprocessors - needed, 0) / 4 * 4);
}

KernelChoice choose_block_operations(const Device& device, const Settings& settings, Size order);

}  // namespace mxp::dispatch
