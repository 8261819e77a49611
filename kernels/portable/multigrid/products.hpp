// The GPU's and the CPU's algorithms for MultigridKernels::multiply_three().
#pragma once

#include "api/multigrid.hpp"

namespace mxp::portable {

bool multiply_twice(Runtime& runtime, const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                    GalerkinProduct& product);
bool multiply_row_by_row(Runtime& runtime, const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                         GalerkinProduct& product);

}  // namespace mxp::portable
