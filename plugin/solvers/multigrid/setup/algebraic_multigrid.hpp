// Algebraic multigrid for a sequence of matrices: the cycle for the latest, what its set-up can reuse, and what to try
// if it converges badly.
#pragma once

#include "solvers/multigrid/cycle/preconditioner.hpp"
#include "solvers/multigrid/setup/builder.hpp"

namespace mxp::multigrid {

class AlgebraicMultigrid final : private Alternatives {
 public:
  AlgebraicMultigrid(Network& network, const Lapack& lapack, PhaseLog log)
      : network_(network), lapack_(lapack), log_(std::move(log)) {}

  /// `pattern_number` is called while the matrix is read, and gives equal numbers for equal patterns. False if an entry
  /// is not finite. Collective.
  bool set_up(Problem problem, const std::function<int()>& pattern_number, const AmgOptions& options);
  /// Frees the cycle, but keeps the coarse nodes for the next set-up.
  void release() { cycle_.reset(); }

  /// Null unless the last set-up has succeeded.
  CyclePreconditioner* cycle() const { return cycle_.get(); }
  bool has_constraints() const { return builder_ && builder_->finest().has_constraints; }
  Report describe() const;

 private:
  bool has_more() const override { return next_ != Attempt::none; }
  std::unique_ptr<CyclePreconditioner> find_better(CyclePreconditioner& current) override;
  std::unique_ptr<CyclePreconditioner> make_cycle(HierarchyBuilder& builder);

  Network& network_;
  const Lapack& lapack_;
  PhaseLog log_;
  std::optional<Problem> problem_;
  int pattern_number_ = 0;
  AmgOptions options_;
  std::unique_ptr<HierarchyBuilder> builder_;
  std::vector<Format> formats_;  ///< that the last set-up chose
  std::unique_ptr<CyclePreconditioner> cycle_;
  Attempt next_ = Attempt::none;
};

}  // namespace mxp::multigrid
