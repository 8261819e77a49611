// Classical refinement of many right-hand sides at once, so that the matrix and the factors are read once a step.
#pragma once

#include <functional>
#include <vector>

#include "solvers/direct/dense/factored_system.hpp"

namespace mxp::dense {

struct BlockRecord {
  bool is_finite = true;  ///< whether the right-hand sides are
  bool is_abandoned = false;
  int steps = 0;
  double relative_residual = 0;  ///< bounds |r| / |b| in the 2-norm, over the solved columns
  std::vector<Size> unsolved;    ///< the columns that need more than classical steps
};

/// Whether to abandon a block that has taken some steps, and is predicted to need some more.
using IsTooSlow = std::function<bool(int steps, double steps_to_go)>;

/// Approximates d = A^-1 r. d may be r.
using BlockSolve = std::function<void(MatrixView<const Scalar> r, MatrixView<Scalar> d)>;

/// Starts from x = 0, and goes on until the controller has ended or given up each column.
BlockRecord refine_block(FactoredOperator& a, const BlockSolve& solve, bool has_better_factors,
                         MatrixView<const Scalar> b, MatrixView<Scalar> x, const IsTooSlow& is_too_slow);

}  // namespace mxp::dense
