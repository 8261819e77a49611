#include "dispatch/kernel_choice.hpp"

#include "api/error.hpp"

namespace mxp::dispatch {

KernelChoice choose_kernels(const Settings& settings, const char* operation, const char* obstacle) {
  if (settings.kernels == Kernels::portable) return {false, "-mxp_kernels portable"};
  if (settings.kernels == Kernels::automatic) return {!obstacle, obstacle ? obstacle : "the fastest here"};
  if (obstacle)
    throw Error(Error::Kind::unsupported, "-mxp_kernels specialized cannot serve ", operation, ": ", obstacle);
  return {true, "-mxp_kernels specialized"};
}

}  // namespace mxp::dispatch
