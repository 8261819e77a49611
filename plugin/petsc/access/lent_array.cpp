#include "petsc/access/lent_array.hpp"

#include "petsc/access/streams.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::petsc {

LentArray::LentArray(Backend& backend, Vec vector, const Scalar* array) : backend_(backend), vector_(vector) {
#if MXP_PETSC_SHARES_DEVICE_DATA
  if (backend.device.is_gpu) {
    make_petsc_wait(backend.runtime);
    call(VecCUDAPlaceArray(vector, to_petsc(array)));
    return;
  }
#endif
  call(VecPlaceArray(vector, to_petsc(array)));
}

LentArray::~LentArray() {
#if MXP_PETSC_SHARES_DEVICE_DATA
  if (backend_.device.is_gpu) {
    (void)VecCUDAResetArray(vector_);
    (void)guarded([&] { wait_for_petsc(backend_.runtime); });
    return;
  }
#endif
  (void)VecResetArray(vector_);
}

bool accepts_arrays(const Backend& backend, Vec vector) {
  if (backend.device.is_gpu ? !is_cuda_vector(vector) : !has_type(vector, VECSEQ, VECMPI)) return false;
  Vec local_form = nullptr;  // which would put its ghosts past the end of the array
  call(VecGhostGetLocalForm(vector, &local_form));
  const bool has_ghosts = local_form && local_form != vector;
  call(VecGhostRestoreLocalForm(vector, &local_form));
  return !has_ghosts;
}

}  // namespace mxp::petsc
