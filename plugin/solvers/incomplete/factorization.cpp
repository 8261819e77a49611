#include "solvers/incomplete/factorization.hpp"
#include "api/fronts.hpp"

#include <algorithm>
#include <cmath>

namespace mxp::incomplete {
namespace {

/// A format serves if its unit roundoff times RoundedFactors::amplification() stays below this. That estimate is a
/// worst case, so the factors then cost at most a few percent more iterations than exact ones.
constexpr Real largest_rounding_error = 0.1;
/// FP16 saves only bandwidth. So it gains nothing for scalars, where the indices and the vectors are most of the work,
/// nor for factors that stay in cache.
constexpr Size least_entries_for_fp16 = 1'000'000;

/// As in PETSc: the steps of the bisection for a positive definite shift, and the margin above diagonal dominance.
constexpr int bisections = 5;
constexpr Real dominance_margin = 1.1;
/// A shift that has been doubled so often has grown by 10^38.
constexpr int most_doublings = 128;

Format next_after(Format format) { return format == Format::fp16 ? Format::fp32 : Format::fp64; }

PivotRule rule_of(const Options& options) {
  using Test = PivotRule::Test;
  constexpr Test tests[]{Test::absolute, Test::relative, Test::positive, Test::replace};
  return {tests[static_cast<int>(options.shift)], options.zero_pivot, options.shift_amount, options.pivots_in_blocks};
}

}  // namespace

Failure Factorization::factor(const BlockCsr& a, Options options) {
  const BlockPattern& pattern = a.pattern;
  if (IncompleteStructure& structure = options.structure;
      has_complex_scalars && structure.is_symmetric && pattern.block_size == 1) {
    structure.is_hermitian = structure.is_hermitian || backend_->fronts->is_hermitian({pattern, a.values});
  }
  const decltype(pattern_hashes_) hashes{
      backend_->vectors->fingerprint(pattern.rows > 0 ? pattern.block_rows() + 1 : 0, pattern.row_offsets),
      backend_->vectors->fingerprint(pattern.blocks(), pattern.column_indices),
      static_cast<std::uint64_t>(pattern.rows)};
  if (!exact_ || hashes != pattern_hashes_ || options.structure != options_.structure) {
    analyze(pattern, options.structure);
    least_format_ = Format::fp16;
    escalations_ = 0;
  }
  pattern_hashes_ = hashes;
  options_ = std::move(options);
  const Failure failure = factor_and_round(a);
  return failure && may_leave_colors() && leave_colors(a) ? Failure{} : failure;
}

void Factorization::analyze(const BlockPattern& pattern, const IncompleteStructure& structure) {
  rounded_ = {};
  exact_.reset();
  exact_ = backend_->incomplete->analyze(pattern, structure);
  rows_ = pattern.rows;
  ++analyses_;
}

Failure Factorization::factor_and_round(const BlockCsr& a) {
  using Kind = Failure::Kind;
  if (const std::int32_t row = exact_->summary().row_without_diagonal; row >= 0) return {Kind::missing_diagonal, row};
  if (const std::int32_t row = factor_with_shifts(a); row >= 0) return {Kind::zero_pivot, row};
  is_sensitive_ = false;
  options_.format ? round_to(*options_.format) : choose_format();
  return {};
}

std::int32_t Factorization::factor_with_shifts(const BlockCsr& a) {
  const PivotRule rule = rule_of(options_);
  std::int32_t refused = exact_->factor(a, shift_ = 0, rule);
  if (refused < 0 || rule.interchanges_rows) return refused;
  if (options_.shift == Shift::positive_definite) return factor_to_be_definite(a, rule);
  for (int k = 0; options_.shift == Shift::nonzero && refused >= 0 && k < most_doublings; ++k) {
    refused = exact_->factor(a, shift_ = std::ldexp(options_.shift_amount, k), rule);
  }
  return refused;
}

/// Manteuffel's shift, by bisection between none and one that makes the matrix diagonally dominant.
std::int32_t Factorization::factor_to_be_definite(const BlockCsr& a, const PivotRule& rule) {
  Real too_small = 0, enough = dominance_margin * std::max(exact_->shift_to_dominance(a), options_.zero_pivot);
  for (int k = 0; k < bisections; ++k) {
    shift_ = (too_small + enough) / 2;
    (exact_->factor(a, shift_, rule) < 0 ? enough : too_small) = shift_;
    if (shift_ == enough && options_.structure.is_symmetric) break;  // PETSc's ICC keeps the first that works
  }
  return shift_ == enough ? -1 : exact_->factor(a, shift_ = enough, rule);
}

void Factorization::round_to(Format format) {
  if (!rounded_[0] || format != format_) {
    rounded_ = {};
    rounded_[0] = exact_->make_rounded(format, false);
    format_ = format;
  }
  rounded_[0]->refresh();
  has_current_transpose_ = false;
}

void Factorization::choose_format() {
  const IncompleteSummary summary = exact_->summary();
  const bool gains_by_fp16 = summary.node_size > 1 && summary.entries >= least_entries_for_fp16;
  round_to(least_format_ == Format::fp16 && !gains_by_fp16 ? Format::fp32 : least_format_);
  for (;;) {
    const Real amplification = rounded_[0]->amplification();
    const auto serves = [&](Format format) { return unit_roundoff(format) * amplification <= largest_rounding_error; };
    is_sensitive_ = !serves(Format::fp32);
    if (format_ == Format::fp64 || serves(format_)) return;
    if (format_ == Format::fp16) least_format_ = Format::fp32;
    round_to(next_after(format_));
  }
}

bool Factorization::may_leave_colors() const {
  return options_.structure.solve == TriangularSolve::automatic && exact_->summary().solve == TriangularSolve::colors;
}

/// Keeps the present factors if the given ordering has none.
bool Factorization::leave_colors(const BlockCsr& a) {
  Options by_level = options_;
  by_level.structure.solve = TriangularSolve::levels;
  Factorization next(*backend_, source_);
  if (a.pattern.rows != rows_ || next.factor(a, by_level)) return false;
  next.options_ = options_;
  next.analyses_ += analyses_;
  next.escalations_ = escalations_;
  std::swap(*this, next);
  return true;
}

bool Factorization::escalate() {
  const bool had_transpose = has_current_transpose_;
  bool has_escalated = !options_.format && format_ != Format::fp64;
  if (has_escalated) {
    round_to(least_format_ = next_after(format_));
  } else if (const Source source = source_; source && may_leave_colors()) {
    source([&](const BlockCsr& a) { has_escalated = leave_colors(a); });
  }
  escalations_ += has_escalated;
  if (had_transpose) prepare_transpose();
  return has_escalated;
}

void Factorization::prepare_transpose() {
  if (has_current_transpose_ || is_own_transpose()) return;
  if (!rounded_[1]) rounded_[1] = exact_->make_rounded(format_, true);
  rounded_[1]->refresh();
  has_current_transpose_ = true;
}

void Factorization::solve(Input r, Real factor, void* z, bool transposed) {
  rounded_[transposed && !is_own_transpose()]->solve(r, factor, r.format, z);
}

Report Factorization::describe() const {
  Report report;
  if (!rounded_[0]) return {{"no factors"}, {}};
  const IncompleteSummary summary = exact_->summary();
  const char* name = options_.structure.is_symmetric ? "icc" : "ilu";
  report.say(name, "(", options_.structure.fill_levels, ")",
             summary.node_size > 1 ? text(" in blocks of ", summary.node_size) : "", ": ", summary.entries,
             " entries in ", name_of(format_), options_.format ? ", forced" : "",
             shift_ != 0 ? text("; diagonal shifted by ", shift_) : "", "; triangular solve by ",
             name_of(summary.solve), summary.levels > 0 ? text(" (", summary.levels, " levels), ") : " (row by row), ",
             name_of(summary.family), " kernel");
  report.set("factorization", name);
  if (options_.structure.is_symmetric) report.set("hermitian", !has_complex_scalars || options_.structure.is_hermitian);
  report.set("fill_levels", options_.structure.fill_levels);
  report.set("block_size", summary.node_size);
  report.set("entries", summary.entries);
  report.set("format", name_of(format_));
  report.set("shift", shift_);
  report.set("triangular_solve", name_of(summary.solve));
  report.set("triangular_levels", summary.levels);
  report.set("kernels", name_of(summary.family));
  report.set("analyses", analyses_);
  report.set("escalations", escalations_);
  return report;
}

}  // namespace mxp::incomplete
