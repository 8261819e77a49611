#include "petsc/runtime/compatibility.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <string>
#include <vector>

#include "api/error.hpp"

namespace mxp::petsc {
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

/// PETSc has no call that names its scalar type, so this parses a scalar and sees whether it fills two reals.
bool runs_with_complex_scalars() {
  alignas(16) double slots[2] = {0, -1};
  (void)PetscOptionsStringToScalar("1", reinterpret_cast<PetscScalar*>(slots));
  return slots[1] != -1;
}

/// PETSc's structs have more members when it is built with CUDA.
bool runs_with_cuda() {
  PetscBool has_cuda = PETSC_FALSE;
  (void)PetscHasExternalPackage("cuda", &has_cuda);
  return has_cuda;
}

/// Looks in a library that is already loaded, and in those that it depends on.
void* find_in(const char* library, const char* symbol) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  void* found = dlsym(handle, symbol);
  dlclose(handle);
  return found;
}

/// The file of the PETSc that a loaded library is, or depends on; empty if there is none.
std::string petsc_behind(const char* library) {
  Dl_info petsc{};
  const void* function = find_in(library, "PetscError");
  return function && dladdr(function, &petsc) ? petsc.dli_fname : "";
}

std::string linked_petsc() {
  Dl_info self{};
  return dladdr(reinterpret_cast<void*>(&linked_petsc), &self) ? petsc_behind(self.dli_fname) : "";
}

/// If the program's PETSc has another soname, the plugin has brought in a second one. Under Python, which keeps its
/// libraries' symbols local, the plugin's calls even go to that uninitialised copy.
std::string petsc_other_than(const std::string& own) {
  std::vector<std::string> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* list) {
        if (std::string_view(library->dlpi_name).find("/libpetsc") != std::string_view::npos) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &libraries);
  for (const std::string& library : libraries) {
    if (std::string file = petsc_behind(library.c_str()); !file.empty() && file != own) return file;
  }
  return {};
}

PetscErrorCode refuse(const std::string& built_for, const std::string& running,
                      decltype(&PetscError) raise = PetscError) {
  return raise(PETSC_COMM_SELF, __LINE__, "PetscMxpInitializePackage", __FILE__, PETSC_ERR_SUP, PETSC_ERROR_INITIAL,
               "petsc-mxp was built for %s, but this program runs with %s", built_for.c_str(), running.c_str());
}

}  // namespace

PetscErrorCode check_running_petsc() {
  const std::string own_release = release(PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
  if (running_release() != own_release) return refuse(own_release, running_release());
  const std::string own_widths = widths(sizeof(PetscInt), sizeof(PetscReal));
  if (running_widths() != own_widths) return refuse(own_widths, running_widths());
  if (const bool is_complex = runs_with_complex_scalars(); is_complex != PetscDefined(USE_COMPLEX)) {
    return is_complex ? refuse("real scalars", "complex ones") : refuse("complex scalars", "real ones");
  }
  if (const bool has_cuda = runs_with_cuda(); has_cuda != PetscDefined(HAVE_CUDA)) {
    return has_cuda ? refuse("a PETSc without CUDA", "one that has it") : refuse("a PETSc with CUDA", "one without");
  }
  const std::string own_file = linked_petsc(), other_file = petsc_other_than(own_file);
  if (own_file.empty() || other_file.empty()) return PETSC_SUCCESS;
  return refuse(own_file, other_file,
                reinterpret_cast<decltype(&PetscError)>(find_in(other_file.c_str(), "PetscError")));
}

}  // namespace mxp::petsc
