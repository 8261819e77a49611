// The order in which fronts are factored, and where each lies in memory.
#pragma once

#include "api/front_layout.hpp"
#include "solvers/direct/sparse/graph.hpp"

namespace mxp::multifrontal {

struct Schedule {
  std::vector<Front> fronts;  ///< complete, batch after batch
  Indices children;
  std::vector<FrontBatch> batches;

  Size factor_entries = 0;
  Size workspace_entries = 0;
  Size update_entries = 0;  ///< of all update matrices
  double flops = 0;
};

/// A batch holds fronts of one depth, whose subtrees have no more than `batch_entries` in all, unless it has only one.
/// So a large limit gives the levels of the tree, which fill a GPU, and a small one gives a postorder, which stays in a
/// cache and needs the least workspace.
Schedule make_schedule(const std::vector<Front>& tree, int sides, Strips strips, Size batch_entries);

}  // namespace mxp::multifrontal
