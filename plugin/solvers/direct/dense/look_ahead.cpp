#include "solvers/direct/dense/look_ahead.hpp"

#include <algorithm>

#include "api/error.hpp"
#include "api/pieces.hpp"

namespace mxp::dense {

LookAhead::LookAhead(Backend& backend, Elimination<Scalar32>& elimination, Size outer_width, const LookAheadPlan& plan,
                     Buffer<Scalar32>& panel_backup)
    : backend_(backend),
      elimination_(elimination),
      updates_(elimination.updates()),
      panel_elimination_(elimination.blocks(), updates_, plan.inner_width),
      panels_(backend, elimination),
      outer_width_(outer_width),
      plan_(plan),
      panel_backup_(panel_backup) {}

LookAhead::~LookAhead() {
  try {
    rejoin();               // in case a step has thrown
  } catch (const Error&) {  // a failed device has no work left to wait for
  }
}

void LookAhead::factor_lu(Block w, std::int32_t* pivots, PanelReport* report) {
  for (Size first = 0; first < w.rows; first += outer_width_) {
    const Size rows = w.rows - first, width = std::min(outer_width_, rows), next = first + width, rest = rows - width;
    while (!factor_panel(w.block(first, first, rows, width), pivots + first)) ++panels_.record().restored_panels;
    elimination_.interchange(pivots + first, width, w.block(first, 0, rows, first), w.block(first, next, rows, rest));
    if (rest == 0) break;

    const Block u = w.block(first, next, width, rest);
    panels_.solve_beside(u);
    if (panels_.fetch().broke_down) break;
    start_update(w.block(next, first, rest, width), u, w.block(next, next, rest, rest));
  }
  backend_.runtime.copy(report, panels_.report_on_device(), sizeof(PanelReport));
}

Size LookAhead::searched_of(Size rows) {
  return record().restored_panels > 0 ? rows : std::min(rows, std::max(plan_.searched_rows, outer_width_));
}

/// False if the pivots in the searched rows are too small, and the panel has been restored.
bool LookAhead::factor_panel(Block panel, std::int32_t* pivots) {
  const Size width = panel.columns, searched = searched_of(panel.rows), left_out = panel.rows - searched;
  const Block diagonal = panel.block(0, 0, width, width), below = panel.block(searched, 0, left_out, width);
  if (left_out > 0 && panel_backup_.size() < panel.rows * width)
    panel_backup_ = {backend_.runtime, panel.rows * width, "copy of a panel"};
  const Block saved{panel_backup_.data(), panel.rows, width, width, 1};
  if (left_out > 0) backend_.pieces->copy(panel, saved);

  panel_elimination_.factor_lu(panel.block(0, 0, searched, width), Pivoting::partial, pivots,
                               panels_.report_on_device());
  const Triangle<Scalar32> l{diagonal, true, true}, u{diagonal.transposed(), true, false};
  if (panel.rows > width) panels_.take_lower(l, {backend_, updates_, l, plan_.inverted_width});
  if (left_out > 0) {
    panels_.sample(below);
    panels_.take_upper(u, {backend_, updates_, u, plan_.inverted_width});
    panels_.fetch();
  }
  rejoin();
  if (panel.rows == width) return true;
  if (left_out > 0) panels_.solve_below(below);
  panels_.measure_multipliers(panel.block(width, 0, panel.rows - width, width));
  panels_.fetch();
  if (left_out == 0) return true;

  if (panels_.are_multipliers_bounded()) {
    ++panels_.record().threshold_panels;
    return true;
  }
  backend_.pieces->copy(saved, panel);
  backend_.runtime.zero(panels_.report_on_device(), sizeof(PanelReport));
  return false;
}

/// c -= l u. The last columns are left to the side stream.
void LookAhead::start_update(Block l, Block u, Block c) {
  const Bounds bounds = panels_.bounds();
  const SideStream side = elimination_.blocks().split_device(searched_of(c.rows));
  const double entries = side.multiprocessors * plan_.work_aside / updates_.cost_of_multiplication(bounds);
  const double wanted = entries / static_cast<double>(c.rows);
  Size aside = std::clamp<Size>(c.columns - outer_width_, 0, static_cast<Size>(wanted) / 256 * 256);
  if (static_cast<double>(aside) < plan_.least_share_aside * wanted) aside = 0;

  const Size ahead = c.columns - aside;
  updates_.eliminate(l, u.block(0, 0, u.rows, ahead), c.block(0, 0, c.rows, ahead), bounds);
  if (aside == 0) return rejoin();
  updates_.fork(side);
  updates_.eliminate_aside(l, u.block(0, ahead, u.rows, aside), c.block(0, ahead, c.rows, aside), bounds);
}

void LookAhead::rejoin() {
  elimination_.blocks().split_device(0);
  updates_.rejoin();
}

}  // namespace mxp::dense
