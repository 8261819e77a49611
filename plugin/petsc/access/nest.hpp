// The blocks of a MatNest.
#pragma once

#include <functional>
#include <vector>

#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// The matrices that hold a MatNest's entries, through nested nests and virtual transposes. Any other matrix gives
/// itself.
std::vector<Mat> leaves_of(Mat matrix);

/// The MatNest as one AIJ matrix. `to_aij` converts a block.
Owned<Mat> merge_blocks(Mat nest, const std::function<Owned<Mat>(Mat)>& to_aij);

}  // namespace mxp::petsc
