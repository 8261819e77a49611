// Turns CUDA's status codes into errors.
#pragma once

#include <cuda_runtime_api.h>

#include "api/error.hpp"
#include "api/runtime.hpp"

namespace mxp::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next launch is not blamed for it
  const auto kind = status == cudaErrorMemoryAllocation ? Error::Kind::out_of_memory : Error::Kind::library;
  throw Error(kind, "CUDA failed in ", action, ": ", cudaGetErrorString(status));
}

inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

inline cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream.native); }

}  // namespace mxp::cuda
