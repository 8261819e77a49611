// Starts the module's private Kokkos.
#pragma once

#include "api/runtime.hpp"

namespace mxp::portable {

/// Kokkos cannot start twice, so it stays up until the process exits. Returns the number of host threads in use.
int start_kokkos(int threads, int device);

/// Drops what Kokkos keeps for a stream. Call it before destroying a stream that portable kernels have used.
void forget(Stream stream);

}  // namespace mxp::portable
