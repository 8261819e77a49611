#include "bridge/view.hpp"

#include "bridge/errors.hpp"
#include "bridge/queries.hpp"

namespace mxp::bridge {

void view_lines(PetscViewer viewer, const std::vector<std::string>& lines) {
  if (!has_type(viewer, PETSCVIEWERASCII)) return;
  for (const std::string& line : lines) call(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str()));
}

}  // namespace mxp::bridge
