// Builds a hierarchy on the back end, in FP64, one level after another.
#pragma once

#include <deque>

#include "solvers/multigrid/setup/coarsening.hpp"
#include "solvers/multigrid/setup/inverse_diagonal.hpp"
#include "solvers/report.hpp"

namespace mxp::multigrid {

/// A matrix, and how its cycle will be used.
struct Problem {
  VectorSpace space;
  std::shared_ptr<SparseSource> a;
  std::function<NearNullSpace()> near_null;  ///< collective
  std::optional<Format> storage;             ///< as for CyclePreconditioner
  Format vectors;
  bool must_be_definite;  ///< as for InverseDiagonal
};

/// Every matrix that it sees must have the first one's pattern. It keeps a level's coarse nodes, and the patterns of
/// its products, for as long as they suit the values.
class HierarchyBuilder {
 public:
  HierarchyBuilder(const AmgOptions& options, Attempt attempt, Network& network, const Lapack& lapack, PhaseLog log)
      : options_(options), attempt_(attempt), network_(network), lapack_(lapack), log_(std::move(log)) {}

  /// Nothing if an entry is not finite. It overwrites the matrices of the hierarchy that it returned last. `likely` is
  /// as for CyclePreconditioner. Collective.
  std::optional<Hierarchy> build(const Problem& problem, const std::vector<Format>& likely);

  Attempt attempt() const { return attempt_; }
  const LevelFacts& finest() const { return finest_; }
  /// How the levels were coarsened, and why.
  const Report& choices() const { return choices_; }

 private:
  /// What is kept of a level.
  struct Structure {
    NodeLayout nodes;
    std::optional<Coarsening> coarsening;
  };
  /// What one level's set-up hands to the next.
  struct Progress {
    const Problem& problem;
    const std::vector<Format>& likely;
    Hierarchy hierarchy;
    NearNullSpace near_null;
    Buffer<Scalar> units;
    double entries_left = 0;
    std::vector<Size> long_constraints;
    std::vector<std::string> choices;
  };
  enum class Outcome { coarsened, last_level, equilibrated, not_finite };

  Outcome add_level(Progress& progress, const DistributedCsr& csr, const DistributedPlan& plan);
  LevelFacts survey(const Progress& progress, const DistributedCsr& csr, const InverseDiagonal& diagonal) const;
  bool is_last(const Hierarchy& hierarchy) const;
  Size limit_entries(Progress& progress, const DistributedCsr& csr) const;
  std::optional<Coarsened> coarsen(Progress& progress, const FineLevel& fine, const LevelFacts& facts,
                                   const Method& method, Size most_entries);
  void choose_cycles(Hierarchy& hierarchy) const;
  void explain(const Progress& progress);

  AmgOptions options_;
  Attempt attempt_;
  Network& network_;
  const Lapack& lapack_;
  PhaseLog log_;
  std::pair<int, int> node_shape_;  ///< the unknowns of a finest node, and the near null vectors
  std::deque<Structure> structures_;
  LevelFacts finest_;
  Report choices_;
};

}  // namespace mxp::multigrid
