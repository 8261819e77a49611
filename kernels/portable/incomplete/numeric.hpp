// The numeric steps of an incomplete factorization, and its triangular solves.
#pragma once

#include "portable/incomplete/schedule.hpp"
#include "triangular/specializations.hpp"

namespace mxp::portable::incomplete {

/// Returns the first node with a refused pivot, or -1. A GPU launches kernels for each level.
Index eliminate(Runtime& runtime, const triangular::Elimination& elimination, const Schedule& schedule);
/// IncompleteFactors::shift_to_dominance().
Real shift_to_dominance(Runtime& runtime, const triangular::Elimination& elimination);

/// Stores the powers of two S that bring the diagonal of (unit S D S)^-1 near 1, and returns the unit. That is a power
/// of two too, which keeps S within the range of FP32.
Real find_scales(Runtime& runtime, const Scalar* inverses, Index nodes, int node_size, float* scales);
triangular::Growth round_factors(Runtime& runtime, const triangular::Rounding& rounding);

/// Sets every bit.
void set_bits(Runtime& runtime, Buffer<Scalar>& vector);
/// A right-hand side whose scaled entries lie between 1/2 and 1, so that it has smooth and rough parts.
void make_trial_vector(Runtime& runtime, const triangular::Factors& factors, Scalar* r);
/// The largest magnitude in the scaled solution, or infinity if an entry is not finite.
Real gain_of_trial(Runtime& runtime, const triangular::Factors& factors, const Scalar* z);

/// A GPU launches a kernel for each level of each triangle.
void solve_by_level(Runtime& runtime, const triangular::Solve& solve, const Schedule& schedule);
/// Replaces each triangle's inverse by the first sweeps + 1 terms of its Neumann series. `spare` is a third work
/// vector.
void solve_by_sweeps(Runtime& runtime, const triangular::Solve& solve, int sweeps, void* spare);

}  // namespace mxp::portable::incomplete
