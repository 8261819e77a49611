// A factorization is a chain of thousands of short kernels. From Hopper on, each may be launched while the one before
// still runs, which hides most of the gap between them.
#pragma once

#include "cuda/check.hpp"
#include "cuda/device.hpp"

namespace mxp::cuda {

/// The first thing that a kernel of launch_in_chain() does.
__device__ __forceinline__ void follow_chain() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct Grid {
  Size blocks;
  bool is_cluster = false;  ///< all blocks form one
};

template <class... Parameters, class... Arguments>
void launch_in_chain(const char* action, void (*kernel)(Parameters...), Grid grid, dim3 threads, int shared_bytes,
                     cudaStream_t stream, const Arguments&... arguments) {
  static const bool overlaps = compiled_capability() >= 90;
  const auto blocks = static_cast<unsigned>(grid.blocks);
  cudaLaunchAttribute attributes[]{{.id = cudaLaunchAttributeProgrammaticStreamSerialization},
                                   {.id = cudaLaunchAttributeClusterDimension}};
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t config{blocks, threads,    static_cast<std::size_t>(shared_bytes),
                                  stream, attributes, overlaps ? 1U + grid.is_cluster : 0};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), action);
}

}  // namespace mxp::cuda
