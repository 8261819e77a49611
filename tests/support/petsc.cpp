#include "support/petsc.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace mxp::test {
namespace {

PetscErrorCode keep_message(MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                            const char* message, void* kept) {
  if (type == PETSC_ERROR_INITIAL) *static_cast<std::string*>(kept) = message;
  return code;
}

}  // namespace

void ok(PetscErrorCode code) {
  if (code) throw std::runtime_error("PETSc error " + std::to_string(code));
}

ScopedOptions::ScopedOptions(const std::string& options) {
  char* inherited = nullptr;
  ok(PetscOptionsGetAll(nullptr, &inherited));
  ok(PetscOptionsCreate(&options_));
  ok(PetscOptionsInsertString(options_, (inherited + (" " + options)).c_str()));
  ok(PetscFree(inherited));
  ok(PetscOptionsPush(options_));
}

ScopedOptions::~ScopedOptions() {
  (void)PetscOptionsPop();
  (void)PetscOptionsDestroy(&options_);
}

std::string as_on_rank_0(MPI_Comm comm, std::string words) {
  int size = static_cast<int>(words.size());
  MPI_Bcast(&size, 1, MPI_INT, 0, comm);
  words.resize(size);
  MPI_Bcast(words.data(), size, MPI_CHAR, 0, comm);
  return words;
}

std::string capture_view(MPI_Comm comm, const std::function<PetscErrorCode(PetscViewer)>& view) {
  const auto path = std::filesystem::temp_directory_path() / ("petscmxp-view-" + std::to_string(getpid()));
  {
    Scoped<PetscViewer> viewer;
    ok(PetscViewerASCIIOpen(comm, path.c_str(), viewer.out()));
    ok(view(viewer));
  }
  std::string printed;
  std::ifstream file(path);  // only rank 0 has written
  std::getline(file, printed, '\0');
  std::filesystem::remove(path);
  return as_on_rank_0(comm, printed);
}

std::string view_of(KSP ksp) {
  return capture_view(PetscObjectComm(reinterpret_cast<PetscObject>(ksp)),
                      [&](PetscViewer viewer) { return KSPView(ksp, viewer); });
}

std::string error_of(const std::function<PetscErrorCode()>& action) {
  std::string message;
  ok(PetscPushErrorHandler(keep_message, &message));
  const PetscErrorCode code = action();
  ok(PetscPopErrorHandler());
  return !code ? "" : message.empty() ? "error " + std::to_string(code) : message;
}

std::vector<Scalar> gather(Vec vector) {
  PetscInt size = 0, first = 0, last = 0;
  ok(VecGetSize(vector, &size));
  ok(VecGetOwnershipRange(vector, &first, &last));
  std::vector<Scalar> entries(size);
  const PetscScalar* local = nullptr;
  ok(VecGetArrayRead(vector, &local));
  std::copy_n(from_petsc(local), last - first, entries.begin() + first);
  ok(VecRestoreArrayRead(vector, &local));
  MPI_Allreduce(MPI_IN_PLACE, entries.data(), static_cast<int>(size), MPIU_SCALAR, MPIU_SUM,
                PetscObjectComm(reinterpret_cast<PetscObject>(vector)));
  return entries;
}

void scatter(const std::vector<Scalar>& entries, Vec vector) {
  PetscInt first = 0, last = 0;
  ok(VecGetOwnershipRange(vector, &first, &last));
  PetscScalar* local = nullptr;
  ok(VecGetArrayWrite(vector, &local));
  std::copy(entries.begin() + first, entries.begin() + last, from_petsc(local));
  ok(VecRestoreArrayWrite(vector, &local));
}

std::string PetscTest::target_options(const std::string& more) {
  return std::string("-mxp_gather false -mxp_backend ") + GetParam().backend_name() + " -mxp_kernels " +
         (GetParam().is_portable() ? "portable " : "auto ") + more;
}

bool PetscTest::has_device_types() { return PetscDefined(HAVE_CUDA) && GetParam().gpu; }

std::unique_ptr<ScopedOptions>& PetscTest::options_in_force() {
  static std::unique_ptr<ScopedOptions> options;
  return options;
}

Scoped<KSP> PetscTest::make_ksp(Mat matrix, const std::string& options) {
  options_in_force().reset();
  options_in_force() = std::make_unique<ScopedOptions>(target_options(options));
  Scoped<KSP> ksp;
  ok(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(matrix)), ksp.out()));
  ok(KSPSetOperators(ksp, matrix, matrix));
  ok(KSPSetFromOptions(ksp));
  return ksp;
}

}  // namespace mxp::test
