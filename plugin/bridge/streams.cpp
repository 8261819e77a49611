#include "bridge/streams.hpp"

#include <petscdevice.h>

#include "bridge/errors.hpp"

namespace mxp::bridge {
namespace {

/// Asked each time, since an application may change PETSc's current context.
Stream petsc_stream() {
#if MXP_PETSC_SHARES_DEVICE_DATA
  PetscDeviceContext context = nullptr;
  call(PetscDeviceContextGetCurrentContext(&context));
  void* address = nullptr;
  call(PetscDeviceContextGetStreamHandle(context, &address));
  return {*static_cast<void**>(address)};
#else
  return {};
#endif
}

}  // namespace

void wait_for_petsc(Runtime& runtime) { runtime.order(petsc_stream(), runtime.stream()); }

void make_petsc_wait(Runtime& runtime) { runtime.order(runtime.stream(), petsc_stream()); }

}  // namespace mxp::bridge
