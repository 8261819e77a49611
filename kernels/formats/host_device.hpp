#pragma once

/// Marks a small function that kernels call, on the host or on a device.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define MXP_INLINE __host__ __device__ __forceinline__
#else
#define MXP_INLINE inline __attribute__((always_inline))
#endif
