#include "cuda/device.hpp"

#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/sparse/textures.hpp"

namespace mxp::cuda {
namespace {

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "querying the device");
  return value;
}

Size longest_texture(int bytes, int ordinal) {
  const cudaChannelFormatDesc channels = channels_of(bytes);
  std::size_t elements = 0;
  check(cudaDeviceGetTexture1DLinearMaxWidth(&elements, &channels, ordinal), "querying the device");
  return static_cast<Size>(elements);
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

Device open_device(int ordinal) {
  check(cudaSetDevice(ordinal), "selecting a device");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "querying the device");
  return {.kind = DeviceKind::cuda,
          .name = properties.name,
          .own_cache_bytes = static_cast<Size>(properties.sharedMemPerMultiprocessor),
          .ordinal = ordinal,
          .capability = 10 * properties.major + properties.minor,
          // Under MPS, this attribute counts only those that the current context may use.
          .multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal),
          .shared_memory = static_cast<Size>(properties.sharedMemPerBlockOptin),
          .cache_bytes = properties.l2CacheSize,
          .texture_elements =
              std::min(longest_texture(sizeof(Scalar32), ordinal), longest_texture(sizeof(Scalar), ordinal)),
          .texture_alignment = static_cast<Size>(properties.textureAlignment),
          .is_hopper = properties.major == 9,
          .has_fp8_mma = compiles_fp8_mma,
          .has_cooperative_launch = attribute(cudaDevAttrCooperativeLaunch, ordinal) != 0};
}

}  // namespace mxp::cuda
