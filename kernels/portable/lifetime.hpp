// The module's private Kokkos, for sources that do not see its headers.
#pragma once

#include <functional>

namespace mxp::portable {

/// Kokkos cannot start twice, so it stays up until the process exits. Returns the number of host threads in use.
int start_kokkos(int threads, int device);

/// Calls work(i) for each i below count, on the host's threads.
void on_host_threads(int count, const std::function<void(int)>& work);

}  // namespace mxp::portable
