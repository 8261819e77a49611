// All that incomplete factors keep while the pattern of their matrix stays the same.
#pragma once

#include "api/backend.hpp"
#include "portable/incomplete/schedule.hpp"

namespace mxp::module {

struct IncompleteAnalysis {
  IncompleteAnalysis(Backend& backend, const BlockPattern& pattern, const IncompleteStructure& structure);

  IncompleteSummary summary;
  portable::incomplete::Graph graph;  ///< of the factors, in the order of elimination
  /// The row and the column of the matrix for each node of the graph. Empty for the same numbers.
  Buffer<std::int32_t> rows, columns;
  portable::incomplete::Schedule schedule;

 private:
  void arrange(Runtime& runtime, const BlockPattern& pattern, const IncompleteStructure& structure);
  void reorder(Runtime& runtime, const Buffer<std::int32_t>& order);
  void plan_solves(Backend& backend, const IncompleteStructure& structure);
};

}  // namespace mxp::module
