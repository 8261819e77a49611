#include "solvers/multigrid/cycle/preconditioner.hpp"

#include <algorithm>

#include "api/error.hpp"

namespace mxp::multigrid {
namespace {

// A level's gain is the largest factor by which its approximate inverse amplifies a vector.

/// Rounding a level adds rough noise to a smooth correction. Relative to the correction, the energy of that noise is
/// the roundoff squared times the gain, which in FP16 is a few percent at this gain.
constexpr double most_gain_for_fp16 = 3e5;
/// Beyond this, the plugin's methods take two to twenty times as many iterations with FP32 levels.
constexpr double most_gain_for_fp32 = 2e8;
/// A negative eigenvalue with more gain than this is a null space that errors in the entries have moved below zero. CG
/// survives that only if no rounding puts more of that vector into its residuals.
constexpr double most_negative_gain = 1e4;
/// An inner solve gains a digit or more. If it takes more iterations than this, FP16 levels are the likely cause.
constexpr int iteration_limit_with_fp16 = 25;
/// With wider levels, the hierarchy itself is in doubt after this many.
constexpr int iteration_limit_with_alternatives = 40;

/// Rounding moves the smallest eigenvalue by up to the roundoff, so their ratio, the roundoff times the gain, should
/// stay under 1. The plugin's methods can afford more, since they escalate the precision if they are slow.
bool is_precise_enough(Format storage, double gain, Format vectors) {
  if (storage == Format::fp64) return true;
  if (vectors == Format::fp64) return gain * unit_roundoff(storage) <= 1;
  return gain <= (storage == Format::fp16 ? most_gain_for_fp16 : most_gain_for_fp32);
}

}  // namespace

CyclePreconditioner::CyclePreconditioner(Hierarchy hierarchy, std::optional<Format> format, Format expected,
                                         const std::vector<Format>& likely)
    : hierarchy_(std::move(hierarchy)),
      is_forced_(format.has_value()),
      formats_(hierarchy_.size(), format.value_or(Format::fp16)) {
  if (!is_forced_ && likely.size() == formats_.size()) formats_ = likely;
  if (hierarchy_.back().is_solved_directly && !is_forced_) formats_.back() = Format::fp32;
  if (stores(Format::fp64)) expected = Format::fp64;
  cycle(expected);
  count_sizes_and_flops();
  while (!is_forced_) {
    const std::vector<Format> before = formats_;
    const Cycle::Gains gains = cycle(expected).measure_gains();
    first_reduction_ = gains.first_reduction;
    if (!widen_levels(gains, expected)) break;
    if (stores(Format::fp64) && expected != Format::fp64) {
      on_fp32_.reset();
      expected = Format::fp64;
      continue;
    }
    for (std::size_t k = 0; k < formats_.size(); ++k) {
      if (formats_[k] != before[k]) cycle(expected).store(k, formats_[k]);
    }
  }
}

/// A level moves up one precision at a time, since too low a precision distorts the measured gains.
bool CyclePreconditioner::widen_levels(const Cycle::Gains& gains, Format vectors) {
  const std::vector<Format> before = formats_;
  const bool is_nearly_indefinite = gains.is_negative && gains.magnitudes.front() > most_negative_gain;
  for (std::size_t k = 0; k < formats_.size(); ++k) {
    if (k > 0 && hierarchy_[k].is_solved_directly) continue;  // its inverse is in FP64 anyway
    if (!is_nearly_indefinite && is_precise_enough(formats_[k], gains.magnitudes[k], vectors)) continue;
    formats_[k] = formats_[k] == Format::fp16 ? Format::fp32 : Format::fp64;
  }
  return formats_ != before;
}

bool CyclePreconditioner::apply_rounded(const Scalar32* r, double factor, Scalar32* z) {
  if (stores(Format::fp64)) return false;
  cycle(Format::fp32).apply(r, factor, z);
  return true;
}

bool CyclePreconditioner::escalate() {
  if (!may_leave_fp16() && alternatives_ && alternatives_->has_more()) {
    if (const std::unique_ptr<CyclePreconditioner> better = alternatives_->find_better(*this)) {
      better->alternatives_ = alternatives_;
      *this = std::move(*better);
      return true;
    }
  }
  return raise_precision();
}

bool CyclePreconditioner::raise_precision() {
  if (is_forced_ || (!stores(Format::fp16) && !stores(Format::fp32))) return false;
  const Format next = stores(Format::fp16) && !stores(Format::fp64) ? Format::fp32 : Format::fp64;
  const Format work = on_fp32_ ? next : Format::fp64;
  std::fill(formats_.begin(), formats_.end(), next);
  on_fp32_.reset();
  on_fp64_.reset();
  cycle(work);
  return true;
}

std::optional<int> CyclePreconditioner::iteration_limit() const {
  if (may_leave_fp16()) return iteration_limit_with_fp16;
  return alternatives_ && alternatives_->has_more() ? std::optional(iteration_limit_with_alternatives) : std::nullopt;
}

Cycle& CyclePreconditioner::cycle(Format work) {
  std::optional<Cycle>& slot = work == Format::fp32 ? on_fp32_ : on_fp64_;
  if (slot) return *slot;
  std::optional<Cycle> fresh;
  hierarchy_.front().space.communicator.check_memory_collectively([&] { fresh.emplace(hierarchy_, work, formats_); });
  return slot.emplace(std::move(*fresh));
}

bool CyclePreconditioner::stores(Format format) const {
  return std::count(formats_.begin(), formats_.end(), format) > 0;
}

void CyclePreconditioner::count_sizes_and_flops() {
  const auto entries_of = [](SparseSource* source) {
    Size entries = 0;
    if (source) source->read([&](const DistributedCsr& csr, const DistributedPlan&) { entries = csr.entries(); });
    return static_cast<double>(entries);
  };
  double visits = 1;
  for (const Level& level : hierarchy_) {
    std::array size{static_cast<double>(level.space.size), entries_of(level.a.get())};
    const auto products = static_cast<double>(level.down.steps.size() + level.up.steps.size());
    flops_ += visits * (products * (2 * size[1] + 6 * size[0]) + 4 * entries_of(level.interpolation.get()));
    visits *= level.coarse_cycles;
    level.space.communicator.sum(size);
    sizes_.push_back({static_cast<Size>(size[0]), static_cast<Size>(size[1])});
  }
}

Report CyclePreconditioner::describe(bool numbers_as_petsc) const {
  Report report;
  report.set("cycled_by", "plugin");
  report.set("levels", hierarchy_.size());
  const auto count = static_cast<int>(hierarchy_.size());
  for (int k = 0; k < count; ++k) {
    const char* end = count == 1 ? "" : k == 0 ? " (finest)" : k == count - 1 ? " (coarsest)" : "";
    const std::string prefix = text("level.", k, '.');
    report.say("level ", numbers_as_petsc ? count - 1 - k : k, end, ": ", sizes_[k].rows, " rows, ", sizes_[k].entries,
               " entries; ", any_cycle() ? report.quote(any_cycle()->describe(k), prefix) : "not built");
    report.set(prefix + "rows", sizes_[k].rows);
    report.set(prefix + "entries", sizes_[k].entries);
  }
  return report;
}

}  // namespace mxp::multigrid
