#include "petsc/access/vector_access.hpp"

#include <petsc/private/petscimpl.h>

#include <string_view>

#include "petsc/access/resident_vec.hpp"
#include "petsc/access/streams.hpp"
#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/logging.hpp"

namespace mxp::petsc {

bool is_cuda_vector(Vec vector) {
  VecType type = nullptr;
  call(VecGetType(vector, &type));
  return MXP_PETSC_SHARES_DEVICE_DATA && type && std::string_view(type).ends_with("cuda");
}

VectorAccess::VectorAccess(Backend& backend, Vec vector, Mode mode, Scalar* room)
    : backend_(backend), vector_(vector), mode_(mode) {
  PetscInt size = 0;
  call(VecGetLocalSize(vector, &size));
  size_ = size;
  if ((borrowed_ = to_petsc(resident_array(backend, vector)))) {
    if (mode != Mode::read) call(PetscObjectStateIncrease(object(vector)));
    return;
  }
  asks_for_device_ = backend.device.is_gpu && is_cuda_vector(vector);
  call(borrow());
  try {
    if (is_on_device_) {
      wait_for_petsc(backend.runtime);
    } else if (backend.device.is_gpu) {
      if (!room) own_room_ = Buffer<Scalar>(backend.runtime, size_, "copy of a host vector");
      copy_ = room ? room : own_room_.data();
      if (mode == Mode::write) return;
      backend.runtime.upload(copy_, borrowed_, size_ * sizeof(Scalar));
      log_upload(size_ * sizeof(Scalar));
    }
  } catch (...) {
    (void)give_back();
    throw;
  }
}

VectorAccess::~VectorAccess() {
  if (!is_open_) return;
  if (is_on_device_) (void)guarded([&] { make_petsc_wait(backend_.runtime); });
  (void)give_back();
}

void VectorAccess::close() {
  if (!is_open_) return;
  if (is_on_device_) make_petsc_wait(backend_.runtime);
  if (copy_ && mode_ != Mode::read) {
    backend_.runtime.download(borrowed_, copy_, size_ * sizeof(Scalar));
    log_download(size_ * sizeof(Scalar));
  }
  call(give_back());
}

PetscErrorCode VectorAccess::borrow() {
  auto** readable = const_cast<const PetscScalar**>(&borrowed_);
  PetscMemType memory = PETSC_MEMTYPE_HOST;
  PetscErrorCode code = PETSC_SUCCESS;
  if (mode_ == Mode::read) {
    code =
        asks_for_device_ ? VecGetArrayReadAndMemType(vector_, readable, &memory) : VecGetArrayRead(vector_, readable);
  } else if (mode_ == Mode::write) {
    code = asks_for_device_ ? VecGetArrayWriteAndMemType(vector_, &borrowed_, &memory)
                            : VecGetArrayWrite(vector_, &borrowed_);
  } else {
    code = asks_for_device_ ? VecGetArrayAndMemType(vector_, &borrowed_, &memory) : VecGetArray(vector_, &borrowed_);
  }
  is_open_ = code == PETSC_SUCCESS;
  is_on_device_ = PetscMemTypeDevice(memory);
  return code;
}

PetscErrorCode VectorAccess::give_back() {
  is_open_ = false;
  auto** readable = const_cast<const PetscScalar**>(&borrowed_);
  if (mode_ == Mode::read) {
    return asks_for_device_ ? VecRestoreArrayReadAndMemType(vector_, readable) : VecRestoreArrayRead(vector_, readable);
  }
  if (mode_ == Mode::write) {
    return asks_for_device_ ? VecRestoreArrayWriteAndMemType(vector_, &borrowed_)
                            : VecRestoreArrayWrite(vector_, &borrowed_);
  }
  return asks_for_device_ ? VecRestoreArrayAndMemType(vector_, &borrowed_) : VecRestoreArray(vector_, &borrowed_);
}

void copy_from(Backend& backend, Vec from, Scalar* to) {
  VectorAccess source(backend, from, VectorAccess::Mode::read, to);
  if (source.data() != to) backend.runtime.copy(to, source.data(), source.size() * sizeof(Scalar));
  source.close();
}

void copy_to(Backend& backend, const Scalar* from, Vec to) {
  VectorAccess target(backend, to, VectorAccess::Mode::write, const_cast<Scalar*>(from));  // which it only reads
  if (target.data() != from) backend.runtime.copy(target.data(), from, target.size() * sizeof(Scalar));
  target.close();
}

}  // namespace mxp::petsc
