// The launches behind the CUDA block operations, for T = Scalar32 and Scalar. api/dense.hpp gives their formulas.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "api/dense.hpp"
#include "dispatch/dense.hpp"

namespace mxp::cuda {

/// The widest panel and the largest triangular block: one 16-byte load for each lane of a warp.
template <class T>
inline constexpr int block_order = dispatch::dense_row_bytes / sizeof(T);

/// Where the blocks of a panel kernel leave each other messages. Each word holds 32 bits of data and a 32-bit tag.
struct PanelExchange {
  static constexpr int row_words = dispatch::dense_row_bytes / 4 + 16;
  /// Each key is posted so many times, and each block polls one copy, since a cache line serves one reader at a time.
  static constexpr int key_copies = 16;
  static constexpr int words = 2 * dispatch::most_panel_blocks * (key_copies + row_words);

  std::uint64_t* data;      ///< zeroed once
  std::uint32_t first_tag;  ///< the launch uses one tag for each column. No tag is zero or used twice
};

/// Lets a panel be factored without pivoting first.
template <class T>
struct Speculation {
  T* original = nullptr;             ///< a packed copy of the panel; null for no speculation
  std::uint32_t* refuted = nullptr;  ///< becomes `tag` if a multiplier is too large
  std::uint32_t tag = 0;
};

/// If the panel has been factored without pivoting, and needed none, a kernel only records the pivots.
template <class T>
struct PanelTask {
  MatrixView<T> panel;
  Speculation<T> speculation;
  std::int32_t* pivots;
  PanelReport* report;
};

/// Holds the panel in registers, a row for each thread.
template <class T>
void factor_panel(cudaStream_t stream, int multiprocessors, PanelTask<T> task, PanelExchange exchange);

/// The same for a panel of the full width, with a lower latency, on at most so many blocks.
template <class T>
void factor_panel_on_cluster(cudaStream_t stream, int most_blocks, const PanelTask<T>& task);
/// 0 if the GPU or the build has no clusters.
template <class T>
int most_cluster_blocks();

/// block = L U without pivoting, for the top of a panel of the full or half width.
template <class T>
void factor_top_unpivoted(cudaStream_t stream, MatrixView<T> block, Speculation<T> speculation);

template <class T>
void factor_definite(cudaStream_t stream, MatrixView<T> block, PanelReport* report);

/// With a speculation, b is the transpose of what lies under the top of a panel.
template <class T>
void solve_block(cudaStream_t stream, const Triangle<T>& t, MatrixView<T> b, Speculation<T> speculation = {});

/// One kernel, whose blocks pass their parts of x on through `scratch`, which has order + 4 entries.
template <class T>
void solve_vector(cudaStream_t stream, const Triangle<T>& t, DiagonalInverses<T> inverses, T* x, T* scratch);

void invert_diagonal_blocks(cudaStream_t stream, const Triangle<Scalar32>& t, Size width, Scalar32* inverses);

/// The orders of an UnpivotedBlock and of its inverses are multiples of this.
inline constexpr int tile_order = 64;
void factor_and_invert(Runtime& runtime, int multiprocessors, const UnpivotedBlock& block);

/// Moves each row once, whatever the interchanges. The blocks' widths are multiples of 128 bytes.
template <class T>
void interchange(cudaStream_t stream, const std::int32_t* pivots, int count, MatrixView<T> left, MatrixView<T> right);

}  // namespace mxp::cuda
