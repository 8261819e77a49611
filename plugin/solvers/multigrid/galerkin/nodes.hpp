// A level's rows as the coarsening reads them: one matrix of blocks, whose columns are the rank's nodes and then its
// ghost nodes.
#pragma once

#include "api/multigrid.hpp"
#include "parallel/network.hpp"
#include "solvers/multigrid/galerkin/numbering.hpp"
#include "solvers/operators/distributed_matrix.hpp"

namespace mxp::multigrid {

/// Serves all matrices of one pattern. Its operations are collective.
class NodeLayout {
 public:
  NodeLayout(const VectorSpace& space, Network& network, const DistributedCsr& csr, const DistributedPlan& plan,
             int node_size);

  const Partition& owners() const { return owners_; }
  /// The global numbers of the ghost nodes.
  std::span<const Size> ghosts() const { return ghosts_; }

  /// Uses the matrix's own values if they are in that form already, and otherwise makes a copy.
  NodeCsr read(const DistributedCsr& csr, Buffer<Scalar>& copy) const;
  /// A vector followed by its entries at the ghost nodes. On one rank it makes no copy.
  const Scalar* with_ghosts(const Scalar* vector, Buffer<Scalar>& copy) const;

  // For nodes of one unknown.

  OtherRanks other_ranks() const;
  /// Gives the ghosts the coarse nodes that they have on their own ranks.
  void share(CoarseNodes& coarse, Numbering& numbers) const;

 private:
  NodeRows rows_of(const DistributedCsr& csr) const;

  VectorSpace space_;
  int node_size_;
  Partition owners_;
  std::vector<Size> ghosts_;
  Buffer<std::int32_t> ghost_places_;
  std::shared_ptr<Halo> halo_;  ///< of all the unknowns of the ghost nodes
  OwnedCsr blocks_;             ///< without a pattern if the matrix's own serves
};

/// The vectors that the coarse levels must represent, one after another.
struct NearNullSpace {
  int node_size = 1;
  int vectors = 1;
  bool is_constant = false;  ///< it is the one vector of ones, which is not stored
  Buffer<Scalar> entries;
};

/// The level that is being coarsened.
struct FineLevel {
  const VectorSpace& space;
  Network& network;
  const NodeLayout& nodes;
  NodeCsr a;
  const NearNullSpace& near_null;
  const Scalar* inverse_diagonal;   ///< 0 in the rows that join no aggregate
  const Scalar* smoothing_weights;  ///< the D^-1 with which a prolongator is smoothed
  Real largest_eigenvalue;          ///< of D^-1 A
  bool is_symmetric;
  bool conjugates;  ///< as in Traits

  MultigridKernels& kernels() const { return *space.backend.multigrid; }
  CsrBlock scalar_a() const { return {a.pattern, a.values}; }
};

/// The coarse nodes that have been chosen for a level.
struct CoarseGrid {
  /// Collective.
  CoarseGrid(Network& network, CoarseNodes chosen)
      : nodes(std::move(chosen)), owners(network.partition(nodes.count)), numbers(owners.first(), owners.size()) {}

  CoarseNodes nodes;
  Partition owners;
  Numbering numbers;  ///< of this rank's coarse nodes, and of those of other ranks that its rows refer to
};

/// What a coarsener gives: this rank's rows of P, with their columns in the coarse grid's numbering.
struct Transfers {
  OwnedCsr p;
  OwnedCsr q;  ///< R is Q' if this has a pattern, and otherwise P'
};

}  // namespace mxp::multigrid
