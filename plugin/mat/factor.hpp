// The MatSolverType mxp, which gives PCLU, PCCHOLESKY and MatGetFactor() the direct solvers.
#pragma once

#include <memory>

#include "pc/direct_factor.hpp"

namespace mxp::mat {

void register_solver_type();

/// A factor Mat for `a` that shares the factorization, as PCFactorGetMatrix() returns it.
petsc::Owned<Mat> make_factor_matrix(Mat a, std::shared_ptr<petsc::DirectFactor> factor);
/// Makes it usable after a numerical factorization, and sets what MatFactorGetError() reports.
void record_outcome(Mat f, dense::Failure failure);

}  // namespace mxp::mat
