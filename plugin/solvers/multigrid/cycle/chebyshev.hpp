// A Chebyshev polynomial in D^-1 A as a preconditioner, which is a multigrid cycle of one level.
#pragma once

#include "solvers/multigrid/cycle/preconditioner.hpp"

namespace mxp::multigrid {

struct ChebyshevOptions {
  /// An odd degree gives a positive definite preconditioner even if the largest eigenvalue was underestimated.
  int degree = 3;
  /// The ratio of the largest to the smallest eigenvalue that it damps.
  double range = 30;
};

/// A likely upper bound on the eigenvalues of D^-1 A. Not finite if an entry is not. Collective.
double bound_eigenvalues(Level& level, std::optional<Format> storage, Format vectors);

/// `storage` and `vectors` are as for CyclePreconditioner. Collective.
std::unique_ptr<CyclePreconditioner> make_chebyshev(Level level, double largest_eigenvalue,
                                                    const ChebyshevOptions& options, std::optional<Format> storage,
                                                    Format vectors);

}  // namespace mxp::multigrid
