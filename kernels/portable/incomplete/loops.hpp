// The loops of an incomplete factorization. A CPU factors and solves on one core, so there they are plain loops, which
// need no atomic operations.
#pragma once

#include <limits>

#include "api/error.hpp"
#include "formats/integers.hpp"
#include "portable/execution.hpp"
#include "triangular/layout.hpp"

namespace mxp::portable::incomplete {

using triangular::Index;

template <class Body>
void for_each(const char* label, Runtime& runtime, Size count, const Body& body) {
  if constexpr (on_gpu) {
    Kokkos::parallel_for(label, range(runtime.stream(), count), body);
  } else {
    for (Size i = 0; i < count; ++i) body(i);
  }
}

template <class Value, class Body>
struct KeepLargest {
  Body body;

  KOKKOS_FUNCTION void operator()(Size i, Value& largest) const { largest = Kokkos::max(largest, body(i)); }
};

/// The largest of `least` and of body(i) for each i. Waits for the result.
template <class Value, class Body>
Value largest_of(const char* label, Runtime& runtime, Size count, Value least, const Body& body) {
  Value largest = least;
  if constexpr (on_gpu) {
    Kokkos::parallel_reduce(label, range(runtime.stream(), count), KeepLargest<Value, Body>{body},
                            Kokkos::Max<Value>(largest));
  } else {
    for (Size i = 0; i < count; ++i) largest = std::max(largest, body(i));
  }
  return std::max(largest, least);
}

/// Replaces each count by the sum of those before it, and returns the total.
Size accumulate(Stream stream, Size size, Index* counts);

/// Returns a counter's value, and adds 1 to it.
KOKKOS_INLINE_FUNCTION Index take_next(Index* counter) {
  return on_gpu ? Kokkos::atomic_fetch_add(counter, 1) : (*counter)++;
}

}  // namespace mxp::portable::incomplete
