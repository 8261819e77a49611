// Where an object runs: the -mxp_ options, and the back end that they lead to.
#pragma once

#include <string>

#include "api/backend.hpp"
#include "bridge/options.hpp"

namespace mxp::bridge {

enum class BackendChoice { automatic, host, cuda };

inline const Choices<BackendChoice> backend_names{
    {"auto", BackendChoice::automatic}, {"host", BackendChoice::host}, {"cuda", BackendChoice::cuda}};
inline const Choices<Kernels> kernel_names{
    {"auto", Kernels::automatic}, {"portable", Kernels::portable}, {"specialized", Kernels::specialized}};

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

/// Opens the back end; collective. `objection` tells why `auto` should stay on the host, such as a small system in
/// host memory, and is null otherwise. All ranks get the same kind of back end.
Placement place(MPI_Comm comm, const BackendOptions& options, const char* objection);

/// Why a sparse solver should stay on the host, or null. `host_vectors` names a part of the solve that would need the
/// vectors there in every iteration, if there is one.
const char* against_gpu(Mat sparse, const char* host_vectors);

/// Whether PETSc keeps the matrix on a GPU.
bool lives_on_device(Mat matrix);

}  // namespace mxp::bridge
