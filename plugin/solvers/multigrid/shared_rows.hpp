// Moves sparse rows between the ranks, through host memory. All of it is collective.
#pragma once

#include "api/backend.hpp"
#include "api/multigrid.hpp"
#include "parallel/partition.hpp"
#include "solvers/multigrid/numbering.hpp"

namespace mxp::multigrid {

/// The rows or the columns of a matrix: what this rank calls them, and who owns them.
struct Axis {
  Numbering numbers;
  Partition owners;
};

/// The rows that a rank owns, split as in a DistributedCsr.
struct SplitRows {
  OwnedCsr local, remote;
  std::vector<Size> ghosts;  ///< the remote block's columns, ascending
};

/// The sum of the ranks' parts. The order of its terms is the same on every run.
SplitRows assemble(Backend& backend, Network& network, const OwnedCsr& part, const Axis& rows, const Axis& columns);

/// The rows that this rank owns, and under them the `wanted` rows of other ranks, whose new columns get numbers.
OwnedCsr extend(Backend& backend, Network& network, const OwnedCsr& own, const Partition& rows,
                std::span<const Size> wanted, Numbering& columns);

}  // namespace mxp::multigrid
