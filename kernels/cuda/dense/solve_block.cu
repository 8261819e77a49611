// One triangular block against many columns, a few for each lane.
#include "cuda/dense/substitution.cuh"

namespace mxp::cuda {
namespace {

constexpr int lanes_down = 8;
constexpr int lanes_across = warp_size / lanes_down;
constexpr int column_groups = substitution_warps * lanes_across;

template <class T>
using Staged = StagedTriangle<T, lanes_down>;

/// A lane's share of b. If `Packed`, b is row-major, and the lane's columns are whole and aligned.
template <class T, int Columns, bool Packed>
struct Share {
  using Row = Packet<T, Packed ? Columns : 1>;
  static constexpr int rows = Staged<T>::rows_per_lane;

  __device__ Share(const Triangle<T>& t, MatrixView<T> b)
      : first((Size{blockIdx.x} * column_groups + warp() * lanes_across + lane() % lanes_across) * Columns),
        columns(static_cast<int>(min(Size{Columns}, b.columns - first))),
        order(static_cast<int>(b.rows)),
        start(b.data + row_at_step(t, lane() / lanes_across) * b.row_stride + first * b.column_stride),
        down(lanes_down * (t.lower ? b.row_stride : -b.row_stride)),
        across(b.column_stride) {}

  /// Calls visit(entries in memory, q, c) for the rows that start at x[q][c].
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) const {
#pragma unroll
    for (int c = 0; c < Columns; c += Row::size) {
      if (c >= columns) break;
      T* address = start + c * across;
#pragma unroll
      for (int q = 0; q < rows; ++q, address += down) {
        if (q % 4 == 0 && lanes_down * q >= order) break;
        visit(*reinterpret_cast<Row*>(address), q, c);
      }
    }
  }

  Size first;
  int columns;
  int order;
  T* start;
  Size down;
  Size across;
};

template <class T, int Columns, bool Packed>
__global__ void __launch_bounds__(substitution_threads, 2)
    solve_columns(Triangle<T> t, MatrixView<T> b, Speculation<T> speculation) {
  using Own = Share<T, Columns, Packed>;
  using Row = typename Own::Row;
  const Own share(t, b);
  const bool speculates = !Packed && speculation.original;

  follow_chain();
  T x[Own::rows][Columns] = {};
  share.for_each([&](Row row, int q, int c) {
#pragma unroll
    for (int k = 0; k < Row::size; ++k) x[q][c + k] = row.entries[k];
  });
  auto& triangle = Staged<T>::in_shared_memory();
  triangle.start_loading(t);
  if (speculates) {
    T* const kept = speculation.original + (share.order + share.first) * share.order + lane() / lanes_across;
    share.for_each([&](const Row&, int q, int c) { kept[c * share.order + lanes_down * q] = x[q][c]; });
  }
  triangle.finish_loading();
  if (__all_sync(whole_warp, share.columns <= 0)) return;
  triangle.solve(share.order, x);

  bool is_bounded = true;
  share.for_each([&](Row& in_memory, int q, int c) {
    Row row;
#pragma unroll
    for (int k = 0; k < Row::size; ++k) row.entries[k] = x[q][c + k];
    in_memory = row;
    is_bounded &= needs_no_pivoting(x[q][c]);
  });
  if (speculates && !is_bounded) *speculation.refuted = speculation.tag;
}

template <class T, int Columns, bool Packed>
void launch(cudaStream_t stream, const Triangle<T>& t, MatrixView<T> b, Speculation<T> speculation) {
  const Size blocks = (b.columns + column_groups * Columns - 1) / (column_groups * Columns);
  Staged<T>::template launch<solve_columns<T, Columns, Packed>>(stream, blocks, t, b, speculation);
}

}  // namespace

template <class T>
void solve_block(cudaStream_t stream, const Triangle<T>& t, MatrixView<T> b, Speculation<T> speculation) {
  constexpr int many = 4;
  if (b.columns == 0) return;
  // One column for each lane gives the lowest latency, and several the highest throughput.
  if (b.columns <= 8192) return launch<T, 1, false>(stream, t, b, speculation);
  const bool is_packed = b.column_stride == 1 && b.columns % many == 0 && b.row_stride % many == 0 &&
                         reinterpret_cast<std::uintptr_t>(b.data) % 16 == 0;
  (is_packed ? launch<T, many, true> : launch<T, many, false>)(stream, t, b, speculation);
}

template void solve_block(cudaStream_t, const Triangle<Scalar32>&, MatrixView<Scalar32>, Speculation<Scalar32>);
template void solve_block(cudaStream_t, const Triangle<Scalar>&, MatrixView<Scalar>, Speculation<Scalar>);

}  // namespace mxp::cuda
