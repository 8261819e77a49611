// Force-included wherever Kokkos is compiled for CUDA: Kokkos 4.7.00 makes three calls whose signatures CUDA 13
// changed.
#pragma once

#include <cuda_runtime_api.h>

#if CUDART_VERSION >= 13000
inline cudaMemLocation petscmxp_memory_location(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

inline cudaError_t cudaMemAdvise(const void* data, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(data, bytes, advice, petscmxp_memory_location(device));
}

inline cudaError_t cudaMemPrefetchAsync(const void* data, size_t bytes, int device, cudaStream_t stream) {
  return cudaMemPrefetchAsync(data, bytes, petscmxp_memory_location(device), 0, stream);
}

inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                            size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}
#endif
