// What every portable kernel starts from. Only sources in this folder include it.
#pragma once

#include <Kokkos_Core.hpp>

#include "api/device.hpp"
#include "api/runtime.hpp"

namespace mxp::portable {

using Space = Kokkos::DefaultExecutionSpace;
using TeamPolicy = Kokkos::TeamPolicy<Space>;
using Team = TeamPolicy::member_type;

inline constexpr bool on_gpu = !Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible;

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
