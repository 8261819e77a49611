// The CUDA kernels of the sparse product, as functions to launch.
#pragma once

#include <cuda_runtime_api.h>

#include "sliced/product.hpp"

namespace mxp::cuda {

inline constexpr int pieces_per_block = 8;

/// A vector, and for the texture path an object that starts `lead` elements before it.
struct FetchSource {
  const void* x = nullptr;
  cudaTextureObject_t texture = 0;
  int lead = 0;
};

struct DotScratch {
  Scalar* partial_dots = nullptr;  ///< one for each block and sum
  unsigned* arrivals = nullptr;    ///< zero between launches

  /// In zeroed memory for one scalar more than those.
  static DotScratch in(Scalar* memory) { return {memory + 1, reinterpret_cast<unsigned*>(memory)}; }
};

struct SparseLaunch {
  sliced::Product product;
  FetchSource source;
  DotScratch scratch;
};

struct SparseKernelSet {
  void (*sum_pieces)(SparseLaunch);     ///< a warp for each piece
  void (*multiply_rows)(SparseLaunch);  ///< any number of blocks, of 8 to resident_warps warps
  int resident_warps;                   ///< of multiply_rows on a multiprocessor; the same for every fetch path
};

/// `is_regular` promises unsorted slices that all use the table, all of them visited, and no long rows.
template <Fetch path>
SparseKernelSet sparse_kernels(sliced::Storage storage, Format work, bool is_regular);

}  // namespace mxp::cuda
