#include "cuda/device.hpp"

#include <cuda.h>

#include "cuda/check.hpp"

namespace mxp::cuda {
namespace {

/// The runtime API cannot tell "device 0" from "no device yet"; the driver can.
bool thread_has_context() {
  void* const entry = driver_function("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return entry && reinterpret_cast<CUresult (*)(CUcontext*)>(entry)(&context) == CUDA_SUCCESS && context;
}

}  // namespace

void* driver_function(const char* name) {
  void* entry = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &entry, 12000, cudaEnableDefault), "finding the driver");
#else
  check(cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault), "finding the driver");
#endif
  return entry;
}

int select_device(int hint) {
  int count = 0, ordinal = 0;
  check(cudaGetDeviceCount(&count), "counting devices");
  if (thread_has_context()) {
    check(cudaGetDevice(&ordinal), "querying the device");
  } else {
    ordinal = hint % count;
  }
  check(cudaSetDevice(ordinal), "selecting a device");
  return ordinal;
}

Device describe_device(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "querying the device");
  int texture_elements = 0;
  check(cudaDeviceGetAttribute(&texture_elements, cudaDevAttrMaxTexture1DLinearWidth, ordinal), "querying the device");
  return {.is_gpu = true,
          .name = properties.name,
          .capability = 10 * properties.major + properties.minor,
          .has_wgmma = properties.major == 9,
          .multiprocessors = properties.multiProcessorCount,
          .shared_memory = static_cast<Size>(properties.sharedMemPerBlockOptin),
          .cache_bytes = properties.l2CacheSize,
          .texture_elements = texture_elements,
          .texture_alignment = static_cast<Size>(properties.textureAlignment)};
}

}  // namespace mxp::cuda
