// Nested dissection by METIS.
#pragma once

#include "loader/metis/interface.h"
#include "solvers/direct/sparse/graph.hpp"

namespace mxp::multifrontal {

/// The vertices in the order of their elimination. It is the same on every run with as many threads.
Indices dissect(const MxpMetis& metis, const Graph& graph, int threads);

}  // namespace mxp::multifrontal
