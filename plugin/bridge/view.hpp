// What -ksp_view and -mat_view print.
#pragma once

#include <string>
#include <vector>

#include "bridge/versions.hpp"

namespace mxp::bridge {

/// Prints rank 0's lines, indented, to an ASCII viewer. Other viewers get nothing.
void view_lines(PetscViewer viewer, const std::vector<std::string>& lines);

}  // namespace mxp::bridge
