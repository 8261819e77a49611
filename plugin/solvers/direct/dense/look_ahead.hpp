// LU and Cholesky of a large matrix on a GPU, in which little waits for the panels.
//
// Factoring an outer panel is a chain of short kernels that cannot fill the device. So only the panel's leading rows go
// through that chain, on a few multiprocessors, while the others finish the update by the panel before. The rest of the
// panel then comes from a triangular solve, which is a few products with inverted blocks.
//
// For LU, this is threshold pivoting. If a multiplier exceeds the threshold, the panel is restored, and pivots are
// sought in all rows from then on.
#pragma once

#include <optional>

#include "api/tuning.hpp"
#include "solvers/direct/dense/elimination.hpp"
#include "solvers/direct/dense/inverted_blocks.hpp"

namespace mxp::dense {

struct LookAheadRecord {
  int threshold_panels = 0;  ///< whose pivots were found in their leading rows
  int restored_panels = 0;
  int solves = 0;  ///< for the rest of a panel or of its rows
  int solves_by_inverses = 0;
};

Report describe(const LookAheadRecord& record);

/// For one factorization of a square matrix, whose updates have a solve format that is narrower than FP32.
class LookAhead {
 public:
  /// `panel_backup` grows to hold a copy of a panel. Releasing that would make the host wait for the device.
  LookAhead(Backend& backend, Elimination<Scalar32>& elimination, Size outer_width, const LookAheadPlan& plan,
            Buffer<Scalar32>& panel_backup);
  LookAhead(const LookAhead&) = delete;
  ~LookAhead();

  /// As Elimination's, but for the threshold.
  void factor_lu(MatrixView<Scalar32> w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report);
  void factor_cholesky(MatrixView<Scalar32> w, PanelReport* report);

  const LookAheadRecord& record() const { return record_; }

 private:
  using Block = MatrixView<Scalar32>;

  /// What the device reports to the host.
  struct Findings {
    PanelReport report;
    BlockNorms sample;  ///< of the right-hand sides of a triangular solve
    BlockNorms inverse_of_lower, inverse_of_upper;
    BlockNorms below, beside;  ///< the diagonal block, in the factors
  };

  /// A triangle of the diagonal block.
  struct Factor {
    Triangle<Scalar32> triangle;
    InvertedBlocks inverses;
  };

  void start_lu_update(Block l, Block u, Block c, Size searched);
  std::optional<Factor> factor_panel(Block panel, Size searched, Pivoting pivoting, std::int32_t* pivots);
  void start_cholesky_update(Block u, Block c);

  double entries_aside(const Bounds& bounds) const;
  void sample(Block b);
  double size_without_cancellation(const BlockNorms& inverse) const;
  Factor invert(const Triangle<Scalar32>& triangle, BlockNorms* norms);
  void rejoin();
  void solve(const Factor& factor, bool is_stable, Block b);
  Findings* on_device() const { return findings_.data(); }

  Backend& backend_;
  Elimination<Scalar32>& elimination_;
  Updates<Scalar32>& updates_;
  Elimination<Scalar32> panel_elimination_;
  Size outer_width_;
  LookAheadPlan plan_;
  Buffer<Scalar32>& panel_backup_;
  SideStream side_;
  Buffer<Findings> findings_;
  Findings on_host_;
  Size sampled_entries_ = 0;
  LookAheadRecord record_;
};

}  // namespace mxp::dense
