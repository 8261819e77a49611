#include "solvers/multigrid/cycle/chebyshev.hpp"

#include "api/error.hpp"

namespace mxp::multigrid {

double bound_eigenvalues(Level& level, std::optional<Format> storage, Format vectors) {
  return 1.1 * level.estimate_largest_eigenvalue(storage.value_or(Format::fp16),
                                                 storage == Format::fp64 ? *storage : vectors);
}

std::unique_ptr<CyclePreconditioner> make_chebyshev(Level level, double largest_eigenvalue,
                                                    const ChebyshevOptions& options, std::optional<Format> storage,
                                                    Format vectors) {
  const double smallest = largest_eigenvalue / options.range;
  level.down = {"chebyshev",
                text("degree ", options.degree, " on the eigenvalues from ", smallest, " to ", largest_eigenvalue),
                chebyshev_steps(options.degree, smallest, largest_eigenvalue)};
  Hierarchy hierarchy;
  hierarchy.push_back(std::move(level));
  // The polynomial amplifies no vector by much more than 1 / smallest, so FP16 is precise enough.
  return std::make_unique<CyclePreconditioner>(std::move(hierarchy), storage.value_or(Format::fp16), vectors);
}

}  // namespace mxp::multigrid
