// The steps of a sparse factorization and its solves that are bound by latency. api/fronts.hpp gives their formulas.
#pragma once

#include "api/fronts.hpp"

namespace mxp::cuda {

/// For Cholesky and LU.
template <class T>
void invert_blocks(Stream stream, const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                   PivotReport* report);

template <class T>
void solve_fronts(Stream stream, const Fronts<T>& all, const FrontBatch& batch, bool transposed, bool is_forward);

}  // namespace mxp::cuda
