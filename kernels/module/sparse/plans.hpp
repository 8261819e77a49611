// The layouts of a sparse matrix.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "api/sparse.hpp"

namespace mxp::module {

// All but the last are null if the pattern does not suit.

std::shared_ptr<SparsePlan> plan_diagonals(Backend& backend, const CsrPattern& pattern);
std::shared_ptr<SparsePlan> plan_reordered(Backend& backend, const CsrPattern& pattern);
std::shared_ptr<SparsePlan> plan_column_blocks(Backend& backend, const CsrPattern& pattern);
std::shared_ptr<SparsePlan> plan_slices(Backend& backend, const CsrPattern& pattern);

}  // namespace mxp::module
