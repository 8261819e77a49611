#include "bridge/view.hpp"

#include "bridge/errors.hpp"

namespace mxp::bridge {

void view_lines(PetscViewer viewer, const std::vector<std::string>& lines) {
  PetscBool is_ascii = PETSC_FALSE;
  call(PetscObjectTypeCompare(object(viewer), PETSCVIEWERASCII, &is_ascii));
  if (!is_ascii) return;
  for (const std::string& line : lines) call(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str()));
}

}  // namespace mxp::bridge
