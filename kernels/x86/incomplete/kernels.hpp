// Incomplete factors with AVX2. They are bound by memory and by their gathers, so AVX-512 would add nothing.
#pragma once

#include "triangular/specializations.hpp"

namespace mxp::x86 {

triangular::Index eliminate_nodes(const triangular::Elimination& elimination);
triangular::Growth round_factors(const triangular::Rounding& rounding);
/// For slices of 8 real scalars, or of one node.
void solve_triangles(const triangular::Solve& solve);

}  // namespace mxp::x86
