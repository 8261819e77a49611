// What every portable kernel starts from. Only sources in this folder include it.
#pragma once

#include <Kokkos_Core.hpp>

#include "api/device.hpp"
#include "api/runtime.hpp"
#include "formats/scalar.hpp"

/// on_gpu, for the preprocessor.
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)
#define MXP_ON_GPU 1
#else
#define MXP_ON_GPU 0
#endif

namespace mxp::portable {

using Space = Kokkos::DefaultExecutionSpace;
using TeamPolicy = Kokkos::TeamPolicy<Space>;
using Team = TeamPolicy::member_type;

inline constexpr bool on_gpu = MXP_ON_GPU;

/// The most vector lanes that a thread of a team can have: 32 on NVIDIA's GPUs, 64 on most of AMD's, and 1 on a CPU.
inline int warp_size() { return on_gpu ? TeamPolicy::vector_length_max() : 1; }

/// The execution space instance that queues its work on the stream.
const Space& space(Stream stream);

/// The hint keeps the functor in the launch's arguments, so that the launch can be recorded.
template <class Policy>
auto recordable(const Policy& policy) {
  return Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

/// The indices 0 to size - 1.
inline auto range(Stream stream, Size size) {
  return recordable(Kokkos::RangePolicy<Space, Kokkos::IndexType<Size>>(space(stream), 0, size));
}

}  // namespace mxp::portable

template <class Part>
struct Kokkos::reduction_identity<mxp::Complex<Part>> {
  KOKKOS_FORCEINLINE_FUNCTION static mxp::Complex<Part> sum() { return 0; }
};
