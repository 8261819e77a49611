// Where an object runs.
#pragma once

#include <string>

#include "petsc/runtime/backend_options.hpp"
#include "solvers/report.hpp"

namespace mxp::petsc {

struct Placement {
  Backend* backend = nullptr;
  std::string reason;

  /// Has one line.
  Report describe() const;
};

/// Opens the back end; collective. `objection` tells why `auto` should stay on the host, such as a small system in
/// host memory, and is null otherwise. All ranks get the same kind of back end.
Placement place(MPI_Comm comm, const BackendOptions& options, const char* objection);

/// For reading PETSc's arrays where they lie in host memory.
Backend& host_backend();

/// Why a sparse solver should stay on the host, or null. `host_vectors` names a part of the solve that would need the
/// vectors there in every iteration, if there is one.
const char* against_gpu(Mat sparse, const char* host_vectors);

/// Whether the matrix is kept on a GPU.
bool lives_on_device(Mat matrix);

}  // namespace mxp::petsc
