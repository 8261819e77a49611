// LU of a large matrix on a GPU, in which little waits for the panels.
//
// Factoring an outer panel is a chain of short kernels that cannot fill the device. So only the panel's leading rows go
// through that chain, on a few multiprocessors, while the others finish the update by the panel before. The rest of the
// panel then comes from a triangular solve.
//
// This is threshold pivoting. If a multiplier exceeds the threshold, the panel is restored, and pivots are sought in
// all rows from then on.
#pragma once

#include "api/tuning.hpp"
#include "solvers/direct/dense/outer_panels.hpp"

namespace mxp::dense {

/// For one factorization of a square matrix.
class LookAhead {
 public:
  /// `panel_backup` grows to hold a copy of a panel. Releasing that would make the host wait for the device.
  LookAhead(Backend& backend, Elimination<Scalar32>& elimination, Size outer_width, const LookAheadPlan& plan,
            Buffer<Scalar32>& panel_backup);
  LookAhead(const LookAhead&) = delete;
  ~LookAhead();

  /// As Elimination's, but for the threshold.
  void factor_lu(MatrixView<Scalar32> w, std::int32_t* pivots, PanelReport* report);

  const OuterRecord& record() { return panels_.record(); }

 private:
  using Block = MatrixView<Scalar32>;

  Size searched_of(Size rows);
  bool factor_panel(Block panel, std::int32_t* pivots);
  void start_update(Block l, Block u, Block c);
  void rejoin();

  Backend& backend_;
  Elimination<Scalar32>& elimination_;
  Updates<Scalar32>& updates_;
  Elimination<Scalar32> panel_elimination_;
  OuterPanels panels_;
  Size outer_width_;
  LookAheadPlan plan_;
  Buffer<Scalar32>& panel_backup_;
};

}  // namespace mxp::dense
