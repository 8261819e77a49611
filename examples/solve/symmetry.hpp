#pragma once

#include "files/files.hpp"

namespace mxp::tool {

/// What CG and Cholesky need, as far as a glance tells. It forgives the rounding of an assembly or of a file's digits.
bool is_symmetric_with_positive_diagonal(const files::Matrix& matrix);

}  // namespace mxp::tool
