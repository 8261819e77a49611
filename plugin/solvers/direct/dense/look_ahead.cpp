#include "solvers/direct/dense/look_ahead.hpp"

#include <algorithm>
#include <cmath>

#include "api/error.hpp"
#include "api/pieces.hpp"
#include "formats/integers.hpp"

namespace mxp::dense {
namespace {

/// The largest multiplier that is accepted. Those of a Gaussian matrix stay below 2.
constexpr double pivot_threshold = 4;

Size round_to_tiles(double lines) { return static_cast<Size>(lines) / 256 * 256; }

double root_mean_square(const BlockNorms& norms, Size count) {
  return std::sqrt(norms.squares / static_cast<double>(count));
}

Bounds measured_bounds(const BlockNorms& left, const BlockNorms& right) {
  const double size = std::sqrt(left.squares * right.squares);
  if (!std::isfinite(size)) return {};
  return {static_cast<float>(left.largest), static_cast<float>(right.largest), size};
}

}  // namespace

Report describe(const LookAheadRecord& record) {
  Report report;
  if (record.threshold_panels + record.restored_panels > 0) {
    report.say("outer panels with threshold pivoting, and so with multipliers up to ", pivot_threshold, ": ",
               record.threshold_panels, record.restored_panels > 0 ? ", after which all rows were searched" : "");
  }
  report.say("outer triangular solves by inverted blocks: ", record.solves_by_inverses, " of ", record.solves);
  report.set("look_ahead.threshold_panels", record.threshold_panels);
  report.set("look_ahead.restored_panels", record.restored_panels);
  report.set("look_ahead.solves", record.solves);
  report.set("look_ahead.solves_by_inverses", record.solves_by_inverses);
  return report;
}

LookAhead::LookAhead(Backend& backend, Elimination<Scalar32>& elimination, Size outer_width, const LookAheadPlan& plan,
                     Buffer<Scalar32>& panel_backup)
    : backend_(backend),
      elimination_(elimination),
      updates_(elimination.updates()),
      panel_elimination_(elimination.blocks(), updates_, plan.inner_width),
      outer_width_(outer_width),
      plan_(plan),
      panel_backup_(panel_backup),
      findings_(backend.runtime, 1, "findings of the look-ahead") {
  findings_.zero();
}

LookAhead::~LookAhead() {
  try {
    rejoin();               // in case a step has thrown
  } catch (const Error&) {  // a failed device has no work left to wait for
  }
}

void LookAhead::factor_lu(Block w, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) {
  const auto searched_of = [&](Size rows) {
    return record_.restored_panels > 0 ? rows : std::min(rows, std::max(plan_.searched_rows, outer_width_));
  };
  for (Size first = 0; first < w.rows; first += outer_width_) {
    const Size rows = w.rows - first, width = std::min(outer_width_, rows), next = first + width, rest = rows - width;
    const Block panel = w.block(first, first, rows, width);
    std::optional<Factor> l = factor_panel(panel, searched_of(rows), pivoting, pivots + first);
    if (!l) l.emplace(*factor_panel(panel, rows, pivoting, pivots + first));
    elimination_.interchange(pivots + first, width, w.block(first, 0, rows, first), w.block(first, next, rows, rest));
    if (rest == 0) break;

    const Block u = w.block(first, next, width, rest);
    // The inverse of L nearly always has entries of the size of the multipliers.
    solve(*l, root_mean_square(on_host_.inverse_of_lower, width * plan_.inverted_width) <= 1, u);
    backend_.dense->find_norms(u, &on_device()->beside);
    on_host_ = read_back(backend_.runtime, on_device());
    start_lu_update(w.block(next, first, rest, width), u, w.block(next, next, rest, rest), searched_of(rest));
  }
  backend_.runtime.copy(report, &on_device()->report, sizeof(PanelReport));
}

/// c -= l u. The last columns are left to the side stream.
void LookAhead::start_lu_update(Block l, Block u, Block c, Size searched) {
  const Bounds bounds = measured_bounds(on_host_.below, on_host_.beside);
  side_ = elimination_.blocks().split_device(searched);
  const double wanted = entries_aside(bounds) / static_cast<double>(c.rows);
  Size aside = std::clamp<Size>(c.columns - outer_width_, 0, round_to_tiles(wanted));
  if (static_cast<double>(aside) < plan_.least_share_aside * wanted) aside = 0;

  const Size ahead = c.columns - aside;
  updates_.eliminate(l, u.block(0, 0, u.rows, ahead), c.block(0, 0, c.rows, ahead), bounds);
  if (aside == 0) return rejoin();
  updates_.aside(side_, [&] {
    updates_.eliminate(l, u.block(0, ahead, u.rows, aside), c.block(0, ahead, c.rows, aside), bounds);
  });
}

/// Gives L's diagonal block. Empty if the pivots in the searched rows are too small, and the panel has been restored.
auto LookAhead::factor_panel(Block panel, Size searched, Pivoting pivoting, std::int32_t* pivots)
    -> std::optional<Factor> {
  const Size width = panel.columns, left_out = panel.rows - searched;
  const Block diagonal = panel.block(0, 0, width, width);
  const PanelReport report_before = on_host_.report;
  if (left_out > 0 && panel_backup_.size() < panel.rows * width)
    panel_backup_ = {backend_.runtime, panel.rows * width, "copy of a panel"};
  const Block saved{panel_backup_.data(), panel.rows, width, width, 1};
  if (left_out > 0) backend_.pieces->copy(panel, saved);

  panel_elimination_.factor_lu(panel.block(0, 0, searched, width), pivoting, pivots, &on_device()->report);
  Factor l = invert({diagonal, true, true}, &on_device()->inverse_of_lower);
  if (left_out > 0) {
    const Block below = panel.block(searched, 0, left_out, width);
    sample(below);
    const Factor u = invert({diagonal.transposed(), true, false}, &on_device()->inverse_of_upper);
    on_host_ = read_back(backend_.runtime, on_device());
    rejoin();
    solve(u, size_without_cancellation(on_host_.inverse_of_upper) <= pivot_threshold, below.transposed());
  }
  rejoin();
  if (panel.rows == width) return l;
  backend_.dense->find_norms(panel.block(width, 0, panel.rows - width, width), &on_device()->below);
  on_host_ = read_back(backend_.runtime, on_device());
  if (left_out == 0) return l;

  if (!on_host_.report.broke_down && on_host_.below.largest <= pivot_threshold &&
      std::isfinite(on_host_.below.squares)) {
    ++record_.threshold_panels;
    return l;
  }
  ++record_.restored_panels;
  backend_.pieces->copy(saved, panel);
  backend_.runtime.upload(&on_device()->report, &report_before, sizeof(PanelReport));
  return std::nullopt;
}

void LookAhead::factor_cholesky(Block w, PanelReport* report) {
  for (; w.rows > outer_width_; w = w.block(outer_width_, outer_width_, w.rows - outer_width_, w.rows - outer_width_)) {
    const Size width = outer_width_, rest = w.rows - width;
    const Block diagonal = w.block(0, 0, width, width), u = w.block(0, width, width, rest);
    sample(u);
    panel_elimination_.factor_cholesky(diagonal, &on_device()->report);
    backend_.pieces->copy(diagonal.block(0, 1, width - 1, width - 1).transposed(),
                          diagonal.block(1, 0, width - 1, width - 1),
                          {.part = Copy::Part::lower_triangle, .entries = Copy::Entries::conjugates});
    const Factor l = invert({diagonal, true, false}, &on_device()->inverse_of_lower);
    on_host_ = read_back(backend_.runtime, on_device());
    rejoin();
    if (on_host_.report.broke_down) break;

    // No column of U has a norm above 2.
    const double size = size_without_cancellation(on_host_.inverse_of_lower);
    solve(l, size * std::sqrt(width) <= 2, u);
    backend_.dense->find_norms(u, &on_device()->beside);
    on_host_ = read_back(backend_.runtime, on_device());
    start_cholesky_update(u, w.block(width, width, rest, rest));
  }
  if (!on_host_.report.broke_down) panel_elimination_.factor_cholesky(w, &on_device()->report);
  backend_.runtime.copy(report, &on_device()->report, sizeof(PanelReport));
}

/// c -= u^H u. The last triangle is left to the side stream.
void LookAhead::start_cholesky_update(Block u, Block c) {
  const Bounds bounds = measured_bounds(on_host_.beside, on_host_.beside);
  side_ = elimination_.blocks().split_device(outer_width_);
  const Size aside = std::clamp<Size>(c.rows - outer_width_, 0, round_to_tiles(std::sqrt(2 * entries_aside(bounds))));
  const Size ahead = c.rows - aside;
  const Block first = u.block(0, 0, u.rows, ahead), last = u.block(0, ahead, u.rows, aside);
  updates_.eliminate_symmetric(first, c.block(0, 0, ahead, ahead), bounds);
  if (aside == 0) return rejoin();
  updates_.eliminate(first.transposed(), last, c.block(0, ahead, ahead, aside), bounds, true);
  updates_.aside(side_, [&] { updates_.eliminate_symmetric(last, c.block(ahead, ahead, aside, aside), bounds); });
}

/// How many entries of the trailing matrix can be updated on the side stream while a panel is factored.
double LookAhead::entries_aside(const Bounds& bounds) const {
  return side_.multiprocessors * plan_.work_aside / updates_.cost_of_multiplication(bounds);
}

/// Of some rows of a block, whose mean square then stands for the block's.
void LookAhead::sample(Block b) {
  constexpr Size step = 16;
  const Block some{b.data, ceil_div(b.rows, step), b.columns, step * b.row_stride, 1};
  sampled_entries_ = some.rows * some.columns;
  backend_.dense->find_norms(some, &on_device()->sample);
}

/// A product of the inverse and the sampled block has rounding errors in proportion to the size that its entries would
/// have without cancellation, which this estimates. It is as accurate as substitution if they really can be that large.
double LookAhead::size_without_cancellation(const BlockNorms& inverse) const {
  return root_mean_square(inverse, outer_width_) * root_mean_square(on_host_.sample, sampled_entries_);
}

auto LookAhead::invert(const Triangle<Scalar32>& triangle, BlockNorms* norms) -> Factor {
  Factor factor{triangle, {backend_, updates_, triangle, plan_.inverted_width}};
  backend_.dense->find_norms(factor.inverses.entries(), norms);
  return factor;
}

void LookAhead::rejoin() {
  elimination_.blocks().split_device(0);
  updates_.rejoin();
}

void LookAhead::solve(const Factor& factor, bool is_stable, Block b) {
  ++record_.solves;
  record_.solves_by_inverses += is_stable;
  is_stable ? factor.inverses.solve_in_place(updates_.solve_format(), b) : elimination_.solve(factor.triangle, b);
}

}  // namespace mxp::dense
