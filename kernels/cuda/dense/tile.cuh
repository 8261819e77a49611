// A square tile in the registers of one thread block, four rows and four columns in each thread.
#pragma once

#include "cuda/dense/kernels.hpp"
#include "cuda/dense/warp.cuh"
#include "formats/bits.hpp"
#include "formats/pivot.hpp"

namespace mxp::cuda::tile {

inline constexpr int order = tile_order;
inline constexpr int groups = order / 4;  ///< of four rows or columns
inline constexpr int threads = groups * groups;
inline constexpr int slice_rows = order / 2;

using Four = Packet<Scalar32, 4>;
using Row = Four[groups];

/// A warp holds eight whole columns. Neighbouring lanes share their rows, which halves the cost of reading those from
/// shared memory.
__device__ __forceinline__ int row_group() { return lane() / 2; }
__device__ __forceinline__ int column_group() { return 2 * warp() + lane() % 2; }

/// From the L2 cache, since another thread block may have written it.
__device__ __forceinline__ Four load_four(const MatrixView<Scalar32>& tile, int row, int group) {
  Packet<uint4, scalar_parts> words;
#pragma unroll
  for (int k = 0; k < scalar_parts; ++k)
    words.entries[k] = __ldcg(reinterpret_cast<const uint4*>(tile.data + row * tile.row_stride + 4 * group) + k);
  return reinterpret_bits<Four>(words);
}

union Shared {
  Row slices[2][slice_rows];  ///< of the two factors of a product
  Row triangle[order];
  Row lines[2][2][4];  ///< four rows and four columns, for alternate steps
};

/// Some rows of two tiles, on their way to shared memory.
class Slices {
 public:
  __device__ __forceinline__ void fetch(const MatrixView<Scalar32>& left, const MatrixView<Scalar32>& right,
                                        int slice) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const int row = slice * slice_rows + k * groups + threadIdx.x / groups;
      held_[0][k] = load_four(left, row, threadIdx.x % groups);
      held_[1][k] = load_four(right, row, threadIdx.x % groups);
    }
  }

  __device__ __forceinline__ void stage(Shared& shared) const {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 2 * count; ++k)
      shared.slices[k / count][k % count * groups + threadIdx.x / groups][threadIdx.x % groups] =
          held_[k / count][k % count];
    __syncthreads();
  }

 private:
  static constexpr int count = slice_rows / groups;

  Four held_[2][count];
};

/// One thread's entries. The whole block calls each function.
class Share {
 public:
  /// Calls visit(entry, row, column).
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int k = 0; k < 16; ++k) visit(at(k / 4, k % 4), 4 * row_group() + k / 4, 4 * column_group() + k % 4);
  }

  template <bool Transposes>
  __device__ __forceinline__ void load(const MatrixView<Scalar32>& tile) {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const Four line = load_four(tile, 4 * (Transposes ? column_group() : row_group()) + r,
                                  Transposes ? row_group() : column_group());
#pragma unroll
      for (int c = 0; c < 4; ++c) (Transposes ? at(c, r) : at(r, c)) = line.entries[c];
    }
  }

  template <bool Transposes>
  __device__ __forceinline__ void store(const MatrixView<Scalar32>& tile) const {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      Scalar32* const line = tile.data + (4 * (Transposes ? column_group() : row_group()) + r) * tile.row_stride;
      reinterpret_cast<Four*>(line)[Transposes ? row_group() : column_group()] = Transposes ? column(r) : rows_[r];
    }
  }

  /// Of the transposed first slice and the second.
  __device__ __forceinline__ void subtract_product(const Shared& shared) {
#pragma unroll 8
    for (int k = 0; k < slice_rows; ++k)
      subtract(shared.slices[0][k][row_group()], shared.slices[1][k][column_group()]);
  }

  /// Multiplies by u^-T from the left, by substitution, for the upper triangle of a tile u.
  __device__ __forceinline__ void solve(const MatrixView<Scalar32>& u, Shared& shared) {
    Four inverses;
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const int k = 4 * column_group() + r;
      const Scalar32 inverse = reciprocal(load_four(u, k, column_group()).entries[r]);
      Four line = load_four(u, k, row_group());
#pragma unroll
      for (int c = 0; c < 4; ++c) line.entries[c] = 4 * row_group() + c > k ? line.entries[c] * inverse : 0;
      shared.triangle[k][row_group()] = line;
      inverses.entries[r] = reciprocal(load_four(u, 4 * row_group() + r, row_group()).entries[r]);
    }
    __syncthreads();
#pragma unroll 2
    for (int group = 0; group < groups; ++group) {
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        Four solved;
#pragma unroll
        for (int c = 0; c < 4; ++c) solved.entries[c] = shuffle(at(r, c), 2 * group + lane() % 2);
        subtract(shared.triangle[4 * group + r][row_group()], solved);
      }
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) rows_[r] = scaled(rows_[r], inverses.entries[r]);
  }

  /// Leaves L and U, or on and above the diagonal the Cholesky factor. False in some thread if a pivot is not usable.
  ///
  /// A step takes four columns. Each thread factors their diagonal block itself, which saves three barriers.
  template <bool IsDefinite>
  __device__ __forceinline__ bool eliminate(Shared& shared) {
    const int y = row_group(), x = column_group();
    bool is_usable = true;
    float pivots[4] = {};  // of this thread's rows
    __syncthreads();
#pragma unroll 1
    for (int group = 0; group < groups; ++group) {
      auto& [rows, columns] = shared.lines[group % 2];
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        if (y == group) rows[r][x] = rows_[r];
        if (!IsDefinite && x == group) columns[r][y] = column(r);
      }
      __syncthreads();
      if (y < group || x < group) continue;

      Four d[4], u[4], l[4];
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        d[r] = rows[r][group];
        u[r] = rows[r][x];
        l[r] = IsDefinite ? rows[r][y] : columns[r][y];
#pragma unroll
        for (Scalar32& entry : l[r].entries) entry = conjugate_if(IsDefinite, entry);
      }
      is_usable &= factor_four<IsDefinite>(d, u, l);
#pragma unroll
      for (int r = 0; r < 4; ++r) subtract(l[r], u[r]);
      if (y > group && x > group) continue;
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        if (y == group) pivots[r] = real_part(d[r].entries[r]);
#pragma unroll
        for (int c = 0; c < 4; ++c) at(r, c) = 4 * y + r > 4 * x + c ? l[c].entries[r] : u[r].entries[c];
      }
    }
#pragma unroll
    for (int r = 0; r < 4 && IsDefinite; ++r) {
      if (y == x) at(r, r) = pivots[r];
      rows_[r] = scaled(rows_[r], rsqrtf(pivots[r]));
    }
    return is_usable;
  }

 private:
  __device__ __forceinline__ Scalar32& at(int r, int c) { return rows_[r].entries[c]; }
  __device__ __forceinline__ Four column(int c) const {
    return {{rows_[0].entries[c], rows_[1].entries[c], rows_[2].entries[c], rows_[3].entries[c]}};
  }

  static __device__ __forceinline__ Four scaled(Four line, Scalar32 factor) {
#pragma unroll
    for (Scalar32& entry : line.entries) entry *= factor;
    return line;
  }

  static __device__ __forceinline__ void subtract_multiple(Four& line, Scalar32 factor, const Four& other) {
#pragma unroll
    for (int c = 0; c < 4; ++c) line.entries[c] = fma(-factor, other.entries[c], line.entries[c]);
  }

  __device__ __forceinline__ void subtract(const Four& column, const Four& row) {
#pragma unroll
    for (int r = 0; r < 4; ++r) subtract_multiple(rows_[r], column.entries[r], row);
  }

  /// Eliminates in the diagonal block d, and turns the rows beside it into U's and the columns below it into L's.
  template <bool IsDefinite>
  static __device__ __forceinline__ bool factor_four(Four (&d)[4], Four (&u)[4], Four (&l)[4]) {
    bool is_usable = true;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Scalar32 pivot = d[k].entries[k];
      is_usable &= is_usable_pivot(IsDefinite ? real_part(pivot) : sum_of_parts(pivot));
      const Scalar32 inverse = IsDefinite ? Scalar32(reciprocal(real_part(pivot))) : reciprocal(pivot);
#pragma unroll
      for (int i = k + 1; i < 4; ++i) {
        const Scalar32 beside = d[k].entries[i] * inverse;
        const Scalar32 below = IsDefinite ? conjugate(beside) : d[i].entries[k] * inverse;
        subtract_multiple(d[i], below, d[k]);
        subtract_multiple(u[i], below, u[k]);
        subtract_multiple(l[i], beside, l[k]);
      }
      l[k] = scaled(l[k], inverse);
    }
    return is_usable;
  }

  Four rows_[4];
};

}  // namespace mxp::cuda::tile
