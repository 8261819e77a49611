// Reads a multigrid level's KSP as a smoother of the plugin's cycle.
#pragma once

#include "petsc/callbacks/operators.hpp"
#include "solvers/multigrid/cycle/hierarchy.hpp"

namespace mxp::petsc {

/// The steps of a Chebyshev or Richardson KSP with Jacobi on this matrix. Nothing for any other KSP. Collective.
std::optional<multigrid::Smoother> as_steps(KSP smoother, Mat matrix);

/// Makes a function of back-end vectors b and x from an action that reads both and updates the second.
using Relaying = std::function<std::function<void(const Scalar* b, Scalar* x)>(VecRelay::Action)>;

/// Runs the KSP itself. A failure makes the result not finite, and is recorded in `pc`.
multigrid::Smoother as_callback(KSP smoother, PC pc, const Relaying& relay);

/// Whether both use PCJACOBI, with the same settings and matrix.
bool have_same_jacobi(KSP first, KSP second);

/// Whether it only applies a factorization of the whole matrix, given that one rank holds all the rows. Collective.
bool is_direct_solver(KSP coarse);

/// A text that changes with the KSP's identity, and with the types and counts that as_steps() reads. Not collective.
std::string shape_of(KSP smoother);

}  // namespace mxp::petsc
