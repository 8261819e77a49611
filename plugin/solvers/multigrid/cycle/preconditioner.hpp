// A hierarchy as a preconditioner: the format of each level, and the cycles for FP32 and for FP64 vectors.
#pragma once

#include "solvers/multigrid/cycle/cycle.hpp"

namespace mxp::multigrid {

/// Totals over the ranks.
struct LevelSize {
  Size rows, entries;

  bool operator==(const LevelSize&) const = default;
};

class CyclePreconditioner;

/// Other hierarchies for the same matrix. Collective.
class Alternatives {
 public:
  virtual ~Alternatives() = default;
  virtual bool has_more() const = 0;
  /// Null if `current` converges well, or none does better.
  virtual std::unique_ptr<CyclePreconditioner> find_better(CyclePreconditioner& current) = 0;
};

/// apply() computes in FP64, however the levels are stored, and is therefore a fixed linear operator. Collective.
class CyclePreconditioner final : public Preconditioner {
 public:
  /// The cycle for `expected` vectors is made now, and the other at its first use. Without a format, levels are stored
  /// in the narrowest of FP16, FP32 and FP64 that is safe, and escalate() may widen them. `likely` has the formats to
  /// try first, if those of a similar hierarchy are known.
  CyclePreconditioner(Hierarchy hierarchy, std::optional<Format> format, Format expected,
                      const std::vector<Format>& likely = {});

  /// They must outlive it. escalate() turns to them once no level is in FP16.
  void set_alternatives(Alternatives& alternatives) { alternatives_ = &alternatives; }
  /// As Cycle::Gains has it, from the trials that chose the formats. 0 if there were none.
  double first_reduction() const { return first_reduction_; }
  double measure_convergence() { return (on_fp32_ ? *on_fp32_ : cycle(Format::fp64)).measure_convergence(); }

  void apply(const Scalar* r, Scalar* z) override { cycle(Format::fp64).apply(r, 1, z); }
  /// FP32 vectors may be what slows a solve, so they are used only while there is an iteration_limit() to notice that.
  void apply_flexibly(const Scalar* r, Scalar* z) override {
    if (on_fp32_ && may_leave_fp16()) return on_fp32_->apply(r, 1, z);
    apply(r, z);
  }
  bool apply_rounded(const Scalar32* r, double factor, Scalar32* z) override;
  bool is_recordable() const override { return any_cycle() && any_cycle()->is_recordable(); }
  bool is_strong() const override { return hierarchy_.size() > 1; }
  bool needs_fp64() const override { return !is_forced_ && stores(Format::fp64); }
  bool escalate() override;
  std::optional<int> iteration_limit() const override;

  /// False if a callback solves the coarsest level, since that may amplify a null space without bound.
  bool is_bounded() const { return !hierarchy_.back().down.callback; }
  double flops() const { return flops_; }
  /// PETSc numbers levels from the coarsest, and the properties always do from the finest.
  Report describe(bool numbers_as_petsc = false) const;

  const Hierarchy& hierarchy() const { return hierarchy_; }
  const std::vector<LevelSize>& sizes() const { return sizes_; }
  const std::vector<Format>& formats() const { return formats_; }

 private:
  Cycle& cycle(Format work);
  /// Empty after an escalate() that ran out of memory.
  const std::optional<Cycle>& any_cycle() const { return on_fp32_ ? on_fp32_ : on_fp64_; }
  /// False if every level keeps its format.
  bool widen_levels(const Cycle::Gains& gains, Format vectors);
  bool stores(Format format) const;
  bool may_leave_fp16() const { return !is_forced_ && stores(Format::fp16); }
  bool raise_precision();
  void count_sizes_and_flops();

  Hierarchy hierarchy_;
  bool is_forced_;
  std::vector<Format> formats_;
  std::optional<Cycle> on_fp32_, on_fp64_;
  std::vector<LevelSize> sizes_;
  double flops_ = 0;
  double first_reduction_ = 0;
  Alternatives* alternatives_ = nullptr;
};

}  // namespace mxp::multigrid
