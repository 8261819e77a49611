// NVIDIA's dense solvers, timed at their best: handles and workspaces exist, and the matrix may be overwritten.
#pragma once

#include <vector>

#include "problems/dense.hpp"

namespace mxp::benchmark {

struct Timed {
  double milliseconds = 0;
  std::vector<Scalar> x;  ///< the first solution
  int iterations = 0;
};

/// getrf and getrs, or potrf and potrs. On the device, `a` is the packed matrix, which is factored in place and then
/// filled again, and `b` has `columns` packed columns.
Timed solve_in_fp64(const problems::DenseProblem& problem, Scalar* a, const Scalar* b, int columns);

/// cusolverDnIRSXgesv, with FP16 factors and GMRES refinement.
Timed solve_with_irs(const problems::DenseProblem& problem, const Scalar* b);

}  // namespace mxp::benchmark
