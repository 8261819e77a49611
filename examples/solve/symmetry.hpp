#pragma once

#include "files/files.hpp"

namespace mxp::tool {

/// It allows for rounding in the assembly and in the file's digits.
bool equals_its_transpose(const files::Matrix& matrix, bool conjugates);

/// For a Hermitian matrix, a cheap necessary condition for CG and Cholesky.
bool has_positive_diagonal(const files::Matrix& matrix);

}  // namespace mxp::tool
