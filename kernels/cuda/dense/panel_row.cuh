// One row of a panel that is factored in registers, a row for each thread.
//
// Rows do not move: each thread tracks the position that the interchanges give its row, and stores it there at the end.
// A row's live registers rotate by one place for each column, so that the loop over columns needs no unrolling. After
// each quarter of the columns, the finished ones leave the rotation.
//
// A column takes as long as its chain of dependent instructions, so all that does not vary is computed before the
// loops.
#pragma once

#include "cuda/dense/kernels.hpp"
#include "cuda/dense/warp.cuh"
#include "formats/bits.hpp"
#include "formats/pivot.hpp"

namespace mxp::cuda {

/// A key orders candidates as an integer. It has a bit that is set for any candidate, the leading bits of the magnitude
/// (13 or more of an FP32 fraction, 11 of an FP64 one), and the complement of the thread's or block's number, which
/// breaks ties.
inline constexpr unsigned candidate_bit = 1U << 31;
template <class T, int Width>
inline constexpr unsigned number_bits = dispatch::most_panel_rows(Width * sizeof(T)) <= 512 ? 511 : 1023;

__device__ inline unsigned leading_bits(float value) { return __float_as_uint(value); }
__device__ inline unsigned leading_bits(double value) { return __double2hiint(value); }

/// The same value, which the compiler then keeps in a register, rather than derive it from a slow special register at
/// each use.
__device__ __forceinline__ int kept(unsigned value) { return static_cast<int>(shuffle(value, lane())); }
template <class T>
__device__ __forceinline__ T* kept(T* in_shared_memory) {
  return static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(kept(shared_address(in_shared_memory)))));
}

/// What a thread learns of a column's pivot.
template <class T>
struct Pivot {
  const Packet<T>* row;  ///< in shared memory; rotated like the threads' rows, with zeros in the finished columns
  T inverse;             ///< zero if the pivot is not usable
  T next;                ///< the entry beside the pivot
  int position;
  bool is_own;
};

template <class T>
__device__ __forceinline__ T inverse_if_usable(const T& pivot) {
  return is_usable_pivot(sum_of_parts(pivot)) ? reciprocal(pivot) : 0;
}

/// True if the panel has been factored without pivoting and needed none. Its pivots are then recorded.
template <class T>
__device__ __forceinline__ bool has_speculation_held(const PanelTask<T>& task) {
  if (!task.speculation.original || *task.speculation.refuted == task.speculation.tag) return false;
  if (blockIdx.x == 0 && threadIdx.x < task.panel.columns) task.pivots[threadIdx.x] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0) ++task.report->unpivoted;
  return true;
}

/// The search for pivots is a class with two functions, which every thread calls for each column:
/// nominate(key), as early as the key is known, and then find_pivot<Live>(j, row), where so many of the row's registers
/// are live. The block's last `other_threads` have no rows.
template <class T, int Width>
class PanelRow {
 public:
  template <class Search>
  static __device__ __forceinline__ void factor(const PanelTask<T>& task, Search& search) {
    const int i = blockIdx.x * (blockDim.x - Search::other_threads) + threadIdx.x;
    const MatrixView<T>& panel = task.panel;
    const T* const copy = task.speculation.original;
    PanelRow row(copy ? copy + Size{i} * Width : panel.data + i * panel.row_stride, i, i < panel.rows);
    search.nominate(row.key_of(row.entries_[0]));
    row.eliminate_columns<Width>(search);
    if (i < panel.rows) row.store(panel.data + row.position_ * panel.row_stride);
  }

  template <int Live>
  __device__ __forceinline__ void copy_to(Packet<T>* to) const {
#pragma unroll
    for (int p = 0; p < Live / size; ++p) to[p] = packet(p);
  }
  __device__ __forceinline__ int position() const { return position_; }

 private:
  static constexpr int size = Packet<T>::size;
  static constexpr int quarter = Width / 4;

  __device__ __forceinline__ PanelRow(const T* source, int position, bool exists)
      : position_(position),
        key_mask_(exists ? ~number_bits<T, Width> : 0),
        key_bits_(exists ? candidate_bit | (number_bits<T, Width> ^ threadIdx.x) : 0) {
#pragma unroll
    for (int p = 0; p < Width / size; ++p) {
      const Packet<T> loaded = exists ? reinterpret_cast<const Packet<T>*>(source)[p] : Packet<T>{};
#pragma unroll
      for (int k = 0; k < size; ++k) entries_[p * size + k] = loaded.entries[k];
    }
  }

  __device__ __forceinline__ unsigned key_of(T entry) const {
    return (leading_bits(parts_of<T> == 2 ? sum_of_parts(entry) : real_part(entry)) & key_mask_) | key_bits_;
  }

  __device__ __forceinline__ Packet<T> packet(int p) const {
    Packet<T> result;
#pragma unroll
    for (int k = 0; k < size; ++k) result.entries[k] = entries_[p * size + k];
    return result;
  }

  template <int Live, class Search>
  __device__ __forceinline__ void eliminate_columns(Search& search) {
#pragma unroll 1
    for (int j = Width - Live; j < Width - Live + quarter; ++j) {
      const Pivot<T> pivot = search.template find_pivot<Live>(j, *this);
      if (pivot.is_own) key_mask_ = key_bits_ = 0;
      position_ = pivot.is_own ? j : position_ == j ? pivot.position : position_;
      const T multiplier = key_bits_ ? entries_[0] * pivot.inverse : 0;
      search.nominate(key_of(fma(-multiplier, pivot.next, entries_[1])));
      eliminate<Live>(multiplier, pivot.row, key_bits_ ? multiplier : entries_[0]);
    }
    if constexpr (Live > quarter) eliminate_columns<Live - quarter>(search);
  }

  /// Subtracts a multiple of u and rotates left by one, with `finished` coming in on the right.
  template <int Live>
  __device__ __forceinline__ void eliminate(T multiplier, const Packet<T>* u, T finished) {
#pragma unroll
    for (int p = 0; p < Live / size; ++p) {
      const Packet<T> of_u = u[p];
#pragma unroll
      for (int k = p == 0; k < size; ++k)
        entries_[p * size + k - 1] = fma(-multiplier, of_u.entries[k], entries_[p * size + k]);
    }
    entries_[Live - 1] = finished;
  }

  /// The quarters have ended in reverse order.
  __device__ __forceinline__ void store(T* to) const {
    constexpr int packets = quarter / size;
#pragma unroll
    for (int p = 0; p < Width / size; ++p)
      reinterpret_cast<Packet<T>*>(to)[p] = packet((3 - p / packets) * packets + p % packets);
  }

  T entries_[Width];
  int position_;
  unsigned key_mask_;  ///< both are zero once the row is a pivot row
  unsigned key_bits_;
};

}  // namespace mxp::cuda
