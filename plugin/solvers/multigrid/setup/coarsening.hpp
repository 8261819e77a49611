// How the next coarser level is made from a level, and what of that serves again for new values.
#pragma once

#include "solvers/multigrid/galerkin/galerkin.hpp"
#include "solvers/multigrid/setup/choice.hpp"

namespace mxp::multigrid {

/// The parts of a set-up that a profile tells apart.
enum class Phase { coarsening, galerkin, conversion };
/// Runs the work, and books its time.
using PhaseLog = std::function<void(Phase, const std::function<void()>& work)>;

/// Every level that it sees must have the first one's pattern. Its operations are collective.
class Coarsening {
 public:
  /// Chooses the coarse nodes.
  Coarsening(const FineLevel& fine, const LevelFacts& facts, const Method& method);

  /// Whether it was made for this method, and its strong couplings are still those of the level.
  bool suits(const FineLevel& fine, const LevelFacts& facts, const Method& method) const;
  /// Nothing if the coarse level would not be smaller, or would have more than `most_entries` on some rank even with
  /// unsmoothed aggregates. It overwrites the matrices that it returned last.
  std::optional<Coarsened> coarsen(const FineLevel& fine, Size most_entries, const PhaseLog& log);
  /// The method's, unless that has passed the limit.
  Transfer transfer() const { return transfer_; }

 private:
  CsrBlock couplings_of(const FineLevel& fine, Buffer<Scalar>& copy) const;
  void choose_nodes(const FineLevel& fine);
  NearNullSpace interpolate(const FineLevel& fine);

  LevelFacts facts_;
  Method method_;
  Transfer transfer_;
  StrengthGraph graph_;
  std::optional<CoarseGrid> grid_;
  std::unique_ptr<Galerkin> galerkin_;  ///< null if there is no next level
};

}  // namespace mxp::multigrid
