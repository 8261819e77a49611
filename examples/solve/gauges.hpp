// The clock and the memory in use. Neither starts CUDA, and both see a GPU that PETSc or the plugin has started.
#pragma once

namespace mxp::tool {

/// Seconds, once the GPU is idle and every rank has arrived.
double synchronized_time();

/// Bytes, summed over the ranks on the host, and the most that one of them sees on its GPU.
struct Footprint {
  double host = 0;
  double device = 0;
};

/// Leaves out what allocators keep for later. Collective.
Footprint footprint();

}  // namespace mxp::tool
