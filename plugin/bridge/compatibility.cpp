#include "bridge/compatibility.hpp"

#include <cstdint>
#include <string>

#include "api/error.hpp"

namespace mxp::bridge {
namespace {

std::string release(std::int64_t major, std::int64_t minor) { return text("PETSc ", major, '.', minor); }

std::string widths(std::size_t integer_bytes, std::size_t real_bytes) {
  return text(8 * integer_bytes, "-bit indices and ", 8 * real_bytes, "-bit reals");
}

std::string running_release() {
  // Zeroed 64-bit slots read correctly on a little-endian machine, whichever width PETSc writes.
  std::int64_t major = 0, minor = 0;
  (void)PetscGetVersionNumber(reinterpret_cast<PetscInt*>(&major), reinterpret_cast<PetscInt*>(&minor), nullptr,
                              nullptr);
  return release(major, minor);
}

std::string running_widths() {
  std::size_t integer_bytes = 0, complex_bytes = 2 * sizeof(PetscReal);
  (void)PetscDataTypeGetSize(PETSC_INT, &integer_bytes);
  (void)PetscDataTypeGetSize(PETSC_COMPLEX, &complex_bytes);
  return widths(integer_bytes, complex_bytes / 2);
}

/// PETSc has no call that names its scalar type, but it shows in how much a parsed scalar fills.
bool runs_with_complex_scalars() {
  double slots[2] = {0, -1};
  (void)PetscOptionsStringToScalar("1", slots);
  return slots[1] != -1;
}

PetscErrorCode refuse(const std::string& built_for, const std::string& running) {
  return PetscError(PETSC_COMM_SELF, __LINE__, "PetscMxpInitializePackage", __FILE__, PETSC_ERR_SUP,
                    PETSC_ERROR_INITIAL, "petsc-mxp was built for %s, but this program runs with %s", built_for.c_str(),
                    running.c_str());
}

}  // namespace

PetscErrorCode check_running_petsc() {
  const std::string own_release = release(PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
  if (running_release() != own_release) return refuse(own_release, running_release());
  const std::string own_widths = widths(sizeof(PetscInt), sizeof(PetscReal));
  if (running_widths() != own_widths) return refuse(own_widths, running_widths());
  if (runs_with_complex_scalars()) return refuse("real scalars", "complex ones");
  return PETSC_SUCCESS;
}

}  // namespace mxp::bridge
