// What the factor Mats of solver type mxp have in common.
#pragma once

#include "petsc/runtime/handle.hpp"

namespace mxp::mat {

/// A Mat with the layout of `a`, to which the caller adds its data and operations.
petsc::Owned<Mat> make_empty_factor(Mat a, MatFactorType type, MatOrderingType preferred_ordering);
/// Removes its composed functions, when it is destroyed.
void release_factor(Mat f);

}  // namespace mxp::mat
