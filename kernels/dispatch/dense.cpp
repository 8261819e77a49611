#include "dispatch/dense.hpp"

namespace mxp::dispatch {
namespace {

const char* obstacle_to_specialized(const Device& device, Size order) {
  if (device.kind == DeviceKind::cpu)
    return device.vector_unit == VectorUnit::none ? "the processor lacks AVX2" : nullptr;
  if (!device.has_cooperative_launch) return "the GPU lacks cooperative launches";
  if (device.shared_memory < dense_shared_memory) return "the GPU has too little shared memory";
  return panel_row_bytes(device.multiprocessors, order) > 0 ? nullptr : "a panel does not fit the GPU's registers";
}

}  // namespace

KernelChoice choose_block_operations(const Device& device, const Settings& settings, Size order) {
  return choose_kernels(settings, "a dense factorization", obstacle_to_specialized(device, order));
}

}  // namespace mxp::dispatch
