// Vecs whose entries stay in back-end memory, even with a PETSc that knows no GPU.
#pragma once

#include "api/backend.hpp"
#include "formats/scalar.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// A Vec of zeros, which VectorAccess uses in place and whose duplicates are resident too. PETSc's own operations work
/// on it through a copy in host memory. Collective.
Owned<Vec> make_resident_vector(Backend& backend, MPI_Comm comm, Size local_size, Size size);

/// The entries, if the Vec is resident in this back end's memory and has any. Otherwise null.
Scalar* resident_array(const Backend& backend, Vec vector);

}  // namespace mxp::petsc
