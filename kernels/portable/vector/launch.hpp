// Loops over the entries of vectors. Where one CPU thread would run them anyway they are plain loops, since a parallel
// region takes as long as a pass over a thousand entries.
#pragma once

#include "portable/execution.hpp"

namespace mxp::portable {

/// The entries that are worth a CPU thread.
inline constexpr Size least_share_of_thread = 8192;

/// Never on a GPU.
inline bool is_serial(Size entries) {
  static const bool has_one_thread = Space().concurrency() == 1;
  return !on_gpu && (has_one_thread || entries < least_share_of_thread);
}

template <class Body>
void for_each_index(const char* label, Stream stream, Size count, const Body& body) {
  if constexpr (!on_gpu) {
    if (is_serial(count)) {
      for (Size i = 0; i < count; ++i) body(i);
      return;
    }
  }
  Kokkos::parallel_for(label, range(stream, count), body);
}

/// For a functor with init() and join(). Waits for the result.
template <class Reducer>
auto reduce_indices(const char* label, Stream stream, Size count, const Reducer& reducer) {
  typename Reducer::value_type parts[4];  // which do not wait for each other
  for (auto& part : parts) reducer.init(part);
  if constexpr (!on_gpu) {
    if (is_serial(count)) {
      Size i = 0;
      for (; i + 4 <= count; i += 4) {
        for (int k = 0; k < 4; ++k) reducer(i + k, parts[k]);
      }
      for (; i < count; ++i) reducer(i, parts[0]);
      for (int k = 1; k < 4; ++k) reducer.join(parts[0], parts[k]);
      return parts[0];
    }
  }
  Kokkos::parallel_reduce(label, range(stream, count), reducer, parts[0]);
  return parts[0];
}

}  // namespace mxp::portable
