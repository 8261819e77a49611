// Helpers for tests that use the plugin as an application does.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "petsc/runtime/scalars.hpp"
#include "petscmxp.h"
#include "support/backends.hpp"
#include "support/scalars.hpp"

namespace mxp::test {

using petsc::from_petsc;
using petsc::to_petsc;

inline PetscScalar petsc_scalar(Scalar value) { return *to_petsc(&value); }

/// Ends the test, by an exception, if a PETSc call failed.
void ok(PetscErrorCode code);

/// Destroys a PETSc object at the end of its scope.
template <class Handle>
class Scoped {
 public:
  Scoped() = default;
  Scoped(Scoped&& other) noexcept { std::swap(handle_, other.handle_); }
  Scoped& operator=(Scoped other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Scoped() {
    if (handle_) (void)PetscObjectDereference(reinterpret_cast<PetscObject>(handle_));
  }
  Handle* out() { return &handle_; }
  operator Handle() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

/// Sets options, such as "-ksp_type mxpcg -ksp_rtol 1e-10", for its scope.
class ScopedOptions {
 public:
  explicit ScopedOptions(const std::string& options);
  ScopedOptions(const ScopedOptions&) = delete;
  ~ScopedOptions();

 private:
  PetscOptions options_ = nullptr;
};

/// Collective.
std::string as_on_rank_0(MPI_Comm comm, std::string words);

/// What KSPView() prints, on every rank.
std::string view_of(KSP ksp);
/// The same for any function that prints to a viewer.
std::string capture_view(MPI_Comm comm, const std::function<PetscErrorCode(PetscViewer)>& view);

/// The message of the PETSc error that `action` returns; empty if it succeeds.
std::string error_of(const std::function<PetscErrorCode()>& action);

/// All of a vector's entries, on every rank.
std::vector<Scalar> gather(Vec vector);
/// Sets a vector from all of its entries.
void scatter(const std::vector<Scalar>& entries, Vec vector);

/// Runs its cases on every target, by options.
class PetscTest : public BackendTest {
 protected:
  /// The options that select the target, followed by `more`. Ranks do not gather unless that says so, since ranks on
  /// one GPU then stand in for ranks on several.
  static std::string target_options(const std::string& more = "");
  /// Whether the target is a GPU and PETSc has CUDA types, so that matrices and vectors can start on the device.
  static bool has_device_types();
  /// A KSP on the matrix, set up from the target's options and the given ones.
  static Scoped<KSP> make_ksp(Mat matrix, const std::string& options);

  void TearDown() override { options_in_force().reset(); }

 private:
  /// Options outlive make_ksp(), since nested solvers read theirs at set-up.
  static std::unique_ptr<ScopedOptions>& options_in_force();
};

}  // namespace mxp::test
