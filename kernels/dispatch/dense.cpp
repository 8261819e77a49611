#include "dispatch/dense.hpp"
#include "api/vectors.hpp"

namespace mxp::dispatch {
namespace {

const char* obstacle_to_specialized(const Device& device, Size order, Format work) {
  if (device.kind == DeviceKind::cpu)
    return device.vector_unit == VectorUnit::none ? "the processor lacks AVX2" : nullptr;
  if (!device.has_cooperative_launch) return "the GPU lacks cooperative launches";
  if (device.shared_memory < dense_shared_memory) return "the GPU has too little shared memory";
  // The triangular solves take 32 columns at least.
  return panel_row_bytes(device.multiprocessors, order) >= 32 * entry_bytes(work)
             ? nullptr
             : "a panel does not fit the GPU's registers";
}

}  // namespace

KernelChoice choose_block_operations(const Device& device, const Settings& settings, Size order, Format work) {
  return choose_kernels(settings, "a dense factorization", obstacle_to_specialized(device, order, work));
}

}  // namespace mxp::dispatch
