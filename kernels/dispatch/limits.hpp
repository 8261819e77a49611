// A device as the settings let it be used.
#pragma once

#include <algorithm>

#include "api/device.hpp"

namespace mxp::dispatch {

/// Only the capability and the build count, so that ranks whose GPUs are limited to one capability decide alike.
constexpr Features cuda_features(int capability, bool has_fp8_mma) {
  return {.fp16_products = capability >= 70,
          .bf16_products = capability >= 80,
          .fp8_products = capability == 90 || (capability >= 89 && has_fp8_mma),  // Hopper has wgmma for them
          .fast_fp64 = capability % 10 == 0 && capability <= 100,                 // the data-centre cards
          .fused_splitting = capability == 90,
          .overlapped_kernels = capability >= 90};
}

/// Applies the settings, and fills in the features.
inline Device limited(Device device, const Settings& settings) {
  switch (device.kind) {
    case DeviceKind::cpu:
      device.vector_unit = std::min(device.vector_unit, settings.max_vector_unit);
      device.threads = std::max(device.threads, settings.threads);
      break;
    case DeviceKind::cuda:
      if (settings.max_capability > 0) device.capability = std::min(device.capability, settings.max_capability);
      device.features = cuda_features(device.capability, device.has_fp8_mma);
      break;
  }
  return device;
}

}  // namespace mxp::dispatch
