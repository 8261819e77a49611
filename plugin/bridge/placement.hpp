// Where an object runs: the -mxp_ options, and the back end that they lead to.
#pragma once

#include <string>

#include "api/backend.hpp"
#include "bridge/versions.hpp"

namespace mxp::bridge {

enum class BackendChoice { automatic, host, cuda };

struct BackendOptions {
  BackendChoice choice = BackendChoice::automatic;
  Settings settings;

  /// A bare -mxp_ option reaches every object, and a prefixed one overrides it.
  void read(OptionItems items);

  bool operator==(const BackendOptions&) const = default;
};

struct Placement {
  Backend* backend = nullptr;
  std::string reason;

  /// One line of a view.
  std::string describe() const;
};

/// Opens the back end; collective. `against_gpu` tells why `auto` should stay on the host, such as a small system in
/// host memory, and is null otherwise. All ranks get the same kind of back end.
Placement place(MPI_Comm comm, const BackendOptions& options, const char* against_gpu);

/// Whether PETSc keeps the matrix on a GPU.
bool lives_on_device(Mat matrix);

}  // namespace mxp::bridge
