// Triangular solves without barriers between their levels.
#pragma once

#include "api/runtime.hpp"
#include "triangular/layout.hpp"

namespace mxp::cuda {

/// For slices of at most 32 rows. One cooperative launch for each triangle, so it can be recorded.
void solve_triangles(Stream stream, const Device& device, const triangular::Solve& solve);

}  // namespace mxp::cuda
