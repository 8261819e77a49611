// Which block operations a dense factorization gets, and the shape of the CUDA panel kernel.
#pragma once

#include <algorithm>

#include "dispatch/kernel_choice.hpp"

namespace mxp::dispatch {

/// The registers that a thread gives to its row of a panel. A panel that is too tall for that gets half as many.
inline constexpr int dense_row_bytes = 512;
inline constexpr int most_panel_blocks = 160;
inline constexpr Size dense_shared_memory = 72 << 10;

/// What a multiprocessor's 64 K registers hold.
constexpr int most_panel_threads(Size row_bytes) { return row_bytes == dense_row_bytes ? 384 : 640; }

/// 0 if no panel with so many rows fits the registers.
constexpr int panel_row_bytes(int multiprocessors, Size rows) {
  const Size blocks = std::min(multiprocessors, most_panel_blocks);
  if (rows <= blocks * most_panel_threads(dense_row_bytes)) return dense_row_bytes;
  return rows <= blocks * most_panel_threads(dense_row_bytes / 2) ? dense_row_bytes / 2 : 0;
}

/// Small blocks update their rows soonest, and each needs a multiprocessor of its own.
constexpr int panel_threads(int multiprocessors, Size rows) {
  const Size per_wave = Size{128} * std::min(multiprocessors, most_panel_blocks);
  return static_cast<int>((rows + per_wave - 1) / per_wave * 128);
}

KernelChoice choose_block_operations(const Device& device, const Settings& settings, Size order);

}  // namespace mxp::dispatch
