// The working copy on several ranks, dealt in blocks over a grid of them.
#pragma once

#include "parallel/row_layout.hpp"
#include "solvers/dense/distributed/shape.hpp"
#include "solvers/dense/working_copy.hpp"

namespace mxp::dense {

/// Collective, but it passes no messages besides reductions.
template <class T>
std::unique_ptr<WorkingCopy<T>> make_dealt_copy(RowLayout& layout, const BlockOperations<T>& blocks,
                                                const GridPlan& plan);

}  // namespace mxp::dense
