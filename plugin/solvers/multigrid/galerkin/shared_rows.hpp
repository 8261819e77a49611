// Moves sparse rows between the ranks, through host memory. All of it is collective.
#pragma once

#include "api/backend.hpp"
#include "api/multigrid.hpp"
#include "parallel/network.hpp"
#include "solvers/multigrid/galerkin/numbering.hpp"

namespace mxp::multigrid {

/// The rows or the columns of a matrix: this rank's local numbers for its blocks, and the owners of the scalar ones. On
/// a level that is gathered onto fewer ranks, a rank may not own the rows that come from its aggregates.
struct Axis {
  Numbering numbers;
  Partition owners;
};

/// The rows that a rank owns, split as in a DistributedCsr.
struct SplitRows {
  OwnedCsr local, remote;
  std::vector<Size> ghosts;  ///< the remote block's columns, ascending
};

/// Sums the ranks' parts, and returns this rank's scalar rows of the sum. The order of summation is the same on every
/// run.
SplitRows assemble(Backend& backend, Network& network, const OwnedCsr& part, const Axis& rows, const Axis& columns);

/// This rank's rows of blocks, followed by the `wanted` rows of other ranks. Columns that are new to `columns` are
/// numbered in the order in which they occur, so the same patterns give the same numbers.
OwnedCsr extend(Backend& backend, Network& network, const OwnedCsr& own, const Partition& rows,
                std::span<const Size> wanted, Numbering& columns);

}  // namespace mxp::multigrid
