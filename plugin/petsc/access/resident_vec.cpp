#include "petsc/access/resident_vec.hpp"

#include <petsc/private/vecimpl.h>

#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/attachment.hpp"
#include "petsc/runtime/scalars.hpp"
#include "solvers/system.hpp"

namespace mxp::petsc {
namespace {

struct ResidentVector {
  static constexpr const char* name = "petscmxp_resident_vector";

  /// Allocated at the first use, where a lack of memory can be shared with the other ranks.
  Scalar* data() {
    if (entries.size() != size) {
      entries = {backend->runtime, size, "gathered vector"};
      entries.zero();
    }
    return entries.data();
  }

  Backend* backend = nullptr;
  Size size = 0;
  Buffer<Scalar> entries;
  std::vector<Scalar> on_host;
  PetscErrorCode (*parents_norm)(Vec, NormType, PetscReal*) = nullptr;
};

ResidentVector& state_of(Vec vector) { return attachment<ResidentVector>(object(vector)); }

/// That of VecPlaceArray(), which takes the place of the resident entries. Otherwise null.
Scalar* placed_array(Vec vector) { return from_petsc(*static_cast<PetscScalar**>(vector->data)); }

PetscErrorCode get_host_array(Vec vector, PetscScalar** array) {
  return guarded([&] {
    if ((*array = to_petsc(placed_array(vector)))) return;
    ResidentVector& own = state_of(vector);
    own.on_host.resize(own.size);
    own.backend->runtime.download(*array = to_petsc(own.on_host.data()), own.data(), own.size * sizeof(Scalar));
  });
}

PetscErrorCode restore_host_array(Vec vector, PetscScalar**) {
  return guarded([&] {
    ResidentVector& own = state_of(vector);
    if (!placed_array(vector)) own.backend->runtime.upload(own.data(), own.on_host.data(), own.size * sizeof(Scalar));
  });
}

PetscErrorCode set_resident(Vec vector, PetscScalar value) {
  return guarded([&] {
    ResidentVector& own = state_of(vector);
    Scalar* const entries = placed_array(vector) ? placed_array(vector) : own.data();
    if (PetscImaginaryPart(value) == 0)
      return own.backend->vectors->map(own.size, PetscRealPart(value), Function::one, nullptr, entries);
    own.backend->runtime.upload(entries, std::vector(own.size, value).data(), own.size * sizeof(Scalar));
  });
}

/// KSPConvergedDefault() takes the 2-norm of b.
PetscErrorCode resident_norm(Vec vector, NormType type, PetscReal* norm) {
  return guarded([&] {
    ResidentVector& own = state_of(vector);
    if (type != NORM_2 || placed_array(vector)) return call(own.parents_norm(vector, type, norm));
    MpiCommunicator ranks(comm_of(vector));
    *norm = VectorSpace{*own.backend, ranks, own.size}.norms(own.data()).two;
  });
}

PetscErrorCode duplicate_resident(Vec vector, Vec* duplicate) {
  return guarded([&] {
    const Owned<Vec> made =
        make_resident_vector(*state_of(vector).backend, comm_of(vector), vector->map->n, vector->map->N);
    call(PetscObjectReference(object(*duplicate = made)));
  });
}

PetscErrorCode duplicate_several_resident(Vec vector, PetscInt count, Vec** duplicates) {
  PetscCall(PetscMalloc1(count, duplicates));
  for (PetscInt k = 0; k < count; ++k) PetscCall(duplicate_resident(vector, *duplicates + k));
  return PETSC_SUCCESS;
}

}  // namespace

Owned<Vec> make_resident_vector(Backend& backend, MPI_Comm comm, Size local_size, Size size) {
  Owned<Vec> owner;
  call(VecCreateMPIWithArray(comm, 1, static_cast<PetscInt>(local_size), static_cast<PetscInt>(size), nullptr,
                             owner.out()));
  Vec vector = owner;
  state_of(vector) = {.backend = &backend, .size = local_size, .parents_norm = vector->ops->norm};
  vector->ops->getarray = get_host_array;  // which serves for reading too
  vector->ops->restorearray = restore_host_array;
  vector->ops->set = set_resident;
  vector->ops->norm = resident_norm;
  vector->ops->duplicate = duplicate_resident;
  vector->ops->duplicatevecs = duplicate_several_resident;
  return owner;
}

Scalar* resident_array(const Backend& backend, Vec vector) {
  if (vector->ops->getarray != get_host_array || placed_array(vector)) return nullptr;
  ResidentVector& own = state_of(vector);
  return &own.backend->runtime == &backend.runtime ? own.data() : nullptr;
}

}  // namespace mxp::petsc
