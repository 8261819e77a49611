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

/// The indices 0 to size - 1. The hint keeps the functor in the launch's arguments, so that it can be recorded.
inline auto range(Stream stream, Size size) {
  return Kokkos::Experimental::require(Kokkos::RangePolicy<Space, Kokkos::IndexType<Size>>(space(stream), 0, size),
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

/// A reduction's target in back-end memory, which spares the reduction a wait.
template <class T>
auto result_at(T* value) {
  return Kokkos::View<T, Space::memory_space, Kokkos::MemoryUnmanaged>(value);
}

}  // namespace mxp::portable
