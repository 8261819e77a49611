// The signs of a Hermitian matrix's eigenvalues, from its factors.
#pragma once

#include <optional>

#include "solvers/direct/sparse/factorization.hpp"

namespace mxp::multifrontal {

struct Inertia {
  Size negative = 0, zero = 0, positive = 0;
};

/// The factors give the inertia of their product M exactly. It is also A's if refinement converges for every error,
/// since no matrix between M and A is then singular. So this checks that, and makes more accurate factors until it
/// holds. Errors that refinement leaves alone are null vectors, and there must be one for each replaced pivot. Empty if
/// no factors pass.
std::optional<Inertia> find_inertia(Factorization& factorization);

}  // namespace mxp::multifrontal
