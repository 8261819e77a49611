#include "solvers/direct/dense/outer_panels.hpp"

#include <cmath>

#include "formats/integers.hpp"

namespace mxp::dense {
namespace {

double root_mean_square(const BlockNorms& norms, Size count) {
  return std::sqrt(norms.squares / static_cast<double>(count));
}

}  // namespace

Report describe(const OuterRecord& record) {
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
  report.set("look_ahead.paired_updates", record.paired_updates);
  return report;
}

OuterPanels::OuterPanels(Backend& backend, Elimination<Scalar32>& elimination)
    : backend_(backend), elimination_(elimination), findings_(backend.runtime, 1, "findings of the outer panels") {
  findings_.zero();
}

const PanelReport& OuterPanels::fetch() {
  found_ = read_back(backend_.runtime, findings_.data());
  return found_.report;
}

void OuterPanels::take_lower(const Triangle<Scalar32>& l, InvertedBlocks inverses) {
  lower_.emplace(Factor{l, std::move(inverses)});
  backend_.dense->find_norms(lower_->inverses.entries(), &findings_.data()->inverse_of_lower);
}

void OuterPanels::take_upper(const Triangle<Scalar32>& u, InvertedBlocks inverses) {
  upper_.emplace(Factor{u, std::move(inverses)});
  backend_.dense->find_norms(upper_->inverses.entries(), &findings_.data()->inverse_of_upper);
}

/// The mean square of some rows stands for the block's.
void OuterPanels::sample(Block b) {
  constexpr Size step = 16;
  const Block some{b.data, ceil_div(b.rows, step), b.columns, step * b.row_stride, 1};
  sampled_entries_ = some.rows * some.columns;
  backend_.dense->find_norms(some, &findings_.data()->sample);
}

void OuterPanels::solve_below(Block b, float bound) {
  solve(*upper_, size_without_cancellation(found_.inverse_of_upper) <= pivot_threshold, b.transposed(), bound);
}

/// The inverse of L nearly always has entries of the size of the multipliers.
void OuterPanels::solve_beside(Block b, float bound) {
  const MatrixView<const Scalar32> inverses = lower_->inverses.entries();
  solve(*lower_, root_mean_square(found_.inverse_of_lower, inverses.rows * inverses.columns) <= 1, b, bound);
  backend_.dense->find_norms(b, &findings_.data()->beside);
}

/// No column of U has a norm above 2, and so no entry of a Schur complement exceeds 4.
void OuterPanels::solve_for_cholesky(Block b) {
  solve(*lower_, size_without_cancellation(found_.inverse_of_lower) * std::sqrt(b.rows) <= 2, b, 4, true);
  backend_.dense->find_norms(b, &findings_.data()->beside);
}

void OuterPanels::measure_multipliers(Block l) { backend_.dense->find_norms(l, &findings_.data()->below); }

bool OuterPanels::are_multipliers_bounded() const {
  return !found_.report.broke_down && found_.below.largest <= pivot_threshold && std::isfinite(found_.below.squares);
}

Bounds OuterPanels::bounds(bool of_cholesky) const {
  const BlockNorms &left = of_cholesky ? found_.beside : found_.below, &right = found_.beside;
  const double size = std::sqrt(left.squares * right.squares);
  if (!std::isfinite(size)) return {};
  return {static_cast<float>(left.largest), static_cast<float>(right.largest), size};
}

/// A product of the inverse and the sampled block has rounding errors in proportion to the size that its entries would
/// have without cancellation, which this estimates. It is as accurate as substitution if they really can be that large.
double OuterPanels::size_without_cancellation(const BlockNorms& inverse) const {
  return root_mean_square(inverse, lower_->triangle.order()) * root_mean_square(found_.sample, sampled_entries_);
}

void OuterPanels::solve(const Factor& factor, bool is_stable, Block b, float bound, bool holds_throughout) {
  ++record_.solves;
  record_.solves_by_inverses += is_stable;
  const Format format = elimination_.updates().policy().solve_format;
  is_stable ? factor.inverses.solve_in_place(format, b, bound, holds_throughout)
            : elimination_.solve(factor.triangle, b);
}

}  // namespace mxp::dense
