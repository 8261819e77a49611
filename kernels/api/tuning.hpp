// The measured constants behind the choices of block sizes and precisions, in one table for each kind of device. They
// affect speed and memory, and never whether a result is correct.
#pragma once

#include "api/device.hpp"

namespace mxp {

/// How dense LU factors an outer panel during an update.
struct LookAheadPlan {
  Size least_order = 0;
  Size searched_rows = 0;   ///< for the pivots; never fewer than the panel's width
  Size inner_width = 0;     ///< of the steps in which the panel is factored
  Size inverted_width = 0;  ///< of the diagonal blocks in its triangular solves
  /// The FP16 multiplications that one multiprocessor does while the panel advances by one column. That much of the
  /// update runs beside the panel.
  double work_aside = 0;
  double least_share_aside = 0;  ///< of that work; a smaller update comes first, and the panel gets the whole device
};

/// Of a dense factorization in which one kernel factors and inverts each outer diagonal block.
struct UnpivotedPlan {
  Size least_order = 0;
  Size inverted_width = 0;  ///< at most; a wider inverse has more cancellation
  /// Of a trailing matrix that gains more from being read once for two updates than their second conversion costs.
  Size least_order_to_pair = 0;
};

struct Tuning {
  struct Range {
    Size least;
    Size most;
  };
  /// The flops that a dense factorization does in the time that a product with the matrix reads one byte.
  struct Rates {
    double fp64;
    double fast_fp64;  ///< with Features::fast_fp64
    double fp32;
    double narrower;
  };

  /// Of sparse factorizations.
  struct Fronts {
    int strip_width;     ///< the depth of the largest updates
    int granule;         ///< that aligns the columns
    Size batch_entries;  ///< in the subtrees of one batch, on one thread
    /// The multiplications from which a product gains from a launch of its own; 0 for never.
    Size least_large_product;
    /// From this order on, a leader gains from the cores of the ranks that wait for it.
    Size least_shared_order = 0;
  };

  /// Smaller systems in host memory stay on the CPU, since launches and transfers would cost more than the device
  /// saves.
  Size least_sparse_rows = 0;  ///< for each rank
  /// A smaller matrix is multiplied about as fast in FP64 as in FP32, from a cache or at the cost of a launch.
  Size least_entries_to_round = 0;  ///< for each rank
  /// The same where MatMult() works on blocks. Unless this is 0, an exact copy is then never faster.
  Size least_block_entries_to_round = 0;
  /// With a smaller one, a compressed copy is no faster than MatMult().
  Size least_entries_to_copy = 0;  ///< for each rank
  /// The iterations in which a compressed copy saves the time that it took, with a new pattern and with new values.
  int iterations_to_repay_pattern = 0;
  int iterations_to_repay_values = 0;
  /// Shorter solves lose more to the FP64 corrections of a rounded operator than they gain from it.
  int least_iterations_to_round = 0;

  Rates flops_per_byte;
  /// The bytes that could be read while an FP64 factorization waits for the pivot of one column.
  double bytes_per_fp64_pivot = 0;
  Size least_fp16_order = 0;  ///< smaller matrices are factored no faster in FP16 than in FP32
  Size least_fp8_order = 0;
  Size least_order_to_copy_early = 0;         ///< from which the survey writes the working copy; 0 for never
  Size least_order_to_factor_on_arrival = 0;  ///< during the upload; 0 for never
  LookAheadPlan look_ahead;
  UnpivotedPlan unpivoted_lu, cholesky;
  Size inverted_width = 0;   ///< of the diagonal blocks inverted for the solves; wider ones cost a step
  Range panel_width;         ///< of a factorization on one rank
  Range grid_block;          ///< of the 2D block-cyclic distribution; narrower blocks make slow products
  int least_strip_rows = 0;  ///< of the strips in which a product covers a triangle
  Fronts fronts;

  /// A sparse product lasts as long as the longest row that one thread takes. With so few rows for each multiprocessor,
  /// that length is limited to `longest_lane_if_few`.
  int few_rows = 0;
  int longest_lane_if_few = 0;
};

inline constexpr Tuning cpu_tuning{
    .least_entries_to_round = 200'000,
    .least_block_entries_to_round = 2'000'000,
    .least_entries_to_copy = 20'000,
    .iterations_to_repay_pattern = 80,
    .iterations_to_repay_values = 30,
    .least_iterations_to_round = 10,
    .flops_per_byte = {.fp64 = 3, .fast_fp64 = 3, .fp32 = 6, .narrower = 50},
    .panel_width = {512, 512},
    .grid_block = {128, 256},
    .least_strip_rows = 128,
    .fronts = {.strip_width = 256,
               .granule = 1,
               .batch_entries = 1 << 19,
               .least_large_product = 0,
               .least_shared_order = 20'000},
};

/// Measured on an H100.
inline constexpr Tuning cuda_tuning{
    .least_sparse_rows = 10'000,
    .least_entries_to_round = 100'000,
    .flops_per_byte = {.fp64 = 1, .fast_fp64 = 20, .fp32 = 20, .narrower = 50},
    .bytes_per_fp64_pivot = 2e7,
    .least_fp16_order = 2048,
    .least_fp8_order = 16384,
    .least_order_to_copy_early = 4096,
    .least_order_to_factor_on_arrival = 8192,
    .look_ahead = {.least_order = 16384,
                   .searched_rows = 5632,
                   .inner_width = 512,
                   .inverted_width = 512,
                   .work_aside = 7e6,
                   .least_share_aside = 0.3},
    .unpivoted_lu = {.least_order = 2048, .inverted_width = 2048, .least_order_to_pair = 12288},
    .cholesky = {.least_order = 12288, .inverted_width = 1024, .least_order_to_pair = 12288},
    .inverted_width = 256,
    .panel_width = {256, 2048},
    .grid_block = {512, 2048},
    .least_strip_rows = 1024,
    .fronts = {.strip_width = 1024, .granule = 4, .batch_entries = Size{1} << 40, .least_large_product = 200'000'000},
    .few_rows = 64,
    .longest_lane_if_few = 48,
};

constexpr const Tuning& tuning_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::cpu: break;
    case DeviceKind::cuda: return cuda_tuning;
  }
  return cpu_tuning;
}

}  // namespace mxp
