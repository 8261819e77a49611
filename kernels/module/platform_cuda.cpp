#ifdef MXP_WITH_CUDA
#include "api/error.hpp"
#include "cuda/device.hpp"
#include "cuda/runtime.hpp"
#include "module/platform.hpp"
#include "portable/lifetime.hpp"

namespace mxp::module {

Platform start_platform(const Process& process) {
  const int ordinal = cuda::select_device(process.device_hint);
  const Device device = cuda::describe_device(ordinal);
  if (device.capability < MXP_KOKKOS_CAPABILITY) {  // Kokkos would abort
    throw Error(Error::Kind::unsupported, "the CUDA module was built for compute capability ", MXP_KOKKOS_CAPABILITY,
                " and the ", device.name, " has ", device.capability,
                "; rebuild with -DPETSCMXP_KOKKOS_CAPABILITY=", device.capability);
  }
  auto runtime = cuda::make_runtime(ordinal, process.cores);
  portable::start_kokkos(1, ordinal);
  return {device, std::move(runtime)};
}

}  // namespace mxp::module
#endif
