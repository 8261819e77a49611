// The rows and columns beside the diagonal block of an outer panel, in a large factorization on a GPU.
//
// They come from triangular solves, which are a few products with inverted blocks where that is stable. Their norms
// then give the update its format and its scales.
#pragma once

#include <optional>

#include "solvers/direct/dense/elimination.hpp"
#include "solvers/direct/dense/inverted_blocks.hpp"

namespace mxp::dense {

/// The largest multiplier that is accepted. Those of a Gaussian matrix stay below 2.
inline constexpr float pivot_threshold = 4;

struct OuterRecord {
  int threshold_panels = 0;  ///< whose pivots were found in their leading rows
  int restored_panels = 0;
  int solves = 0;  ///< for the rest of a panel or of its rows
  int solves_by_inverses = 0;
  int paired_updates = 0;  ///< by two panels at once
};

Report describe(const OuterRecord& record);

/// For one factorization, whose updates have a solve format that is narrower than FP32.
class OuterPanels {
 public:
  using Block = MatrixView<Scalar32>;

  OuterPanels(Backend& backend, Elimination<Scalar32>& elimination);

  /// Where the kernels of the panels report.
  PanelReport* report_on_device() const { return &findings_.data()->report; }
  /// Waits for the device. The functions below go by what the last call has brought.
  const PanelReport& fetch();

  /// Each takes a triangle of the diagonal block, with the inverses of its own diagonal blocks. The second takes U^T.
  void take_lower(const Triangle<Scalar32>& l, InvertedBlocks inverses);
  void take_upper(const Triangle<Scalar32>& u, InvertedBlocks inverses);
  /// Looks at the rows that solve_below() or solve_for_cholesky() will get.
  void sample(Block b);

  /// b = b U^-1. `bound` is one on the parts of b, or 0.
  void solve_below(Block b, float bound = 0);
  /// b = L^-1 b. These two measure the result.
  void solve_beside(Block b, float bound = 0);
  void solve_for_cholesky(Block b);
  void measure_multipliers(Block l);

  bool are_multipliers_bounded() const;
  /// Of the operands of the update.
  Bounds bounds(bool of_cholesky = false) const;
  OuterRecord& record() { return record_; }

 private:
  struct Findings {
    PanelReport report;
    BlockNorms sample;
    BlockNorms inverse_of_lower, inverse_of_upper;
    BlockNorms below, beside;  ///< of L below the diagonal block, and of U beside it
  };

  struct Factor {
    Triangle<Scalar32> triangle;
    InvertedBlocks inverses;
  };

  double size_without_cancellation(const BlockNorms& inverse) const;
  void solve(const Factor& factor, bool is_stable, Block b, float bound, bool holds_throughout = false);

  Backend& backend_;
  Elimination<Scalar32>& elimination_;
  Buffer<Findings> findings_;
  Findings found_;
  std::optional<Factor> lower_, upper_;
  Size sampled_entries_ = 0;
  OuterRecord record_;
};

}  // namespace mxp::dense
