// NVIDIA's driver, opened at run time, since the plugin must load on a machine without one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace mxp::loader {

/// What a thread's GPU calls go to. Null before its first such call.
using Context = void*;

class Driver {
 public:
  /// Throws unless the driver is installed and sees a GPU.
  static const Driver& open();

  virtual ~Driver() = default;

  virtual int device_count() const = 0;
  /// The context that the CUDA runtime, and so PETSc and Kokkos, use on the device. It is never released.
  virtual Context primary_context(int ordinal) const = 0;

  // Of the calling thread.
  virtual std::optional<int> current_device() const = 0;
  virtual Context current_context() const noexcept = 0;
  virtual void make_current(Context context) const noexcept = 0;
};

/// For each ordinal, a number that is the same for that GPU in every process. Starts the driver, but creates no
/// context.
std::vector<std::uint64_t> visible_gpus();

// These two do not start the driver.

/// Processes of one node with the same number see the same GPUs.
std::uint64_t gpu_visibility();
/// The calling thread's, if it has one.
std::optional<int> current_gpu();

}  // namespace mxp::loader
