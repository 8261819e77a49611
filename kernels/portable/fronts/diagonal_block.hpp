// Elimination in a diagonal block B, by one team in its scratch memory.
//
// Operations on columns, which X accumulates, and on rows, which Y accumulates, make Y^T B X diagonal. LU takes the
// largest entry of a column as its pivot, unless the diagonal one is nearly as large. In the symmetric methods Y is X.
// Where Bunch and Kaufman would take a 2 x 2 pivot, LDL^T diagonalizes it by a Jacobi rotation. For a Hermitian
// matrix Y is the conjugate of X.
#pragma once

#include "api/fronts.hpp"
#include "formats/pivot.hpp"
#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

template <class T>
struct InvertBlocks {
  static constexpr int warps = 8;
  using Part = RealOf<T>;
  static constexpr Part threshold = diagonal_pivot_threshold;

  /// Three blocks of complex FP64 numbers exceed a GPU's scratch memory, so X then lies where it is stored at the end.
  static constexpr bool x_is_in_scratch = sizeof(T) <= 8;

  /// Indexed by column, then row.
  struct Block {
    T b[pivot_block][pivot_block], own_x[x_is_in_scratch ? pivot_block : 1][pivot_block], y[pivot_block][pivot_block];
    T pivots[pivot_block];
    int pivot_rows[pivot_block];
    T* in_panel;
    Size stride;

    KOKKOS_FORCEINLINE_FUNCTION T* x(int column) {
      return x_is_in_scratch ? own_x[column] : in_panel + column * stride;
    }
  };

  Fronts<T> all;
  int first_front;
  int first;
  StaticPivoting rule;
  PivotReport* report;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Front front = all.fronts[first_front + team.league_rank()];
    const int order = Kokkos::min(int{pivot_block}, front.pivots - first);
    Block& block = scratch_of<Block>(team);
    load(team, front, order, block);
    std::uint32_t open_rows = ~0U;
    for (int t = 0; t < order; ++t) {
      team.team_barrier();
      const int row = choose_pivot(team, order, t, open_rows, block);
      open_rows &= ~(1U << row);
      eliminate(team, order, t, row, open_rows, block);
    }
    team.team_barrier();
    store(team, front, order, block);
  }

  /// Calls visit(i, j) for so many rows and columns.
  template <class Visit>
  static KOKKOS_FORCEINLINE_FUNCTION void for_each(const Team& team, int rows, int columns, const Visit& visit) {
    for (int j = team.team_rank(); j < columns; j += on_gpu ? warps : 1) {
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, rows), [&](int i) { visit(i, j); });
    }
  }

  KOKKOS_INLINE_FUNCTION void load(const Team& team, const Front& front, int order, Block& block) const {
    const MatrixView<const T> lower = all.panel(front, 0).block(first, first, order, order),
                              upper = all.panel(front, all.sides() - 1).block(first, first, order, order);
    for_each(team, order, order, [&](int i, int j) {
      block.b[j][i] = i >= j ? lower.data[i + j * lower.column_stride]
                             : conjugate_if(all.conjugates(), upper.data[j + i * upper.column_stride]);
    });
    if constexpr (!x_is_in_scratch) {
      Kokkos::single(Kokkos::PerTeam(team), [&] {
        block.in_panel = all.panel(front, 0).column(first) + first;
        block.stride = lower.column_stride;
      });
      team.team_barrier();
    }
    for_each(team, order, order, [&](int i, int j) { block.x(j)[i] = block.y[j][i] = i == j; });
  }

  /// Every warp finds it for itself, which saves a barrier. Of equal entries it is the last.
  static KOKKOS_INLINE_FUNCTION int largest_in(const Team& team, const T* column, int order, std::uint32_t rows) {
    int key = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, order),
        [&](int i, int& most) {
          const int size = Kokkos::bit_cast<int>(static_cast<float>(abs(column[i]))) & 0x7fffffff;
          if (rows >> i & 1) most = Kokkos::max(most, (size & -pivot_block) | i);
        },
        Kokkos::Max<int>(key));
    return key & (pivot_block - 1);
  }

  KOKKOS_INLINE_FUNCTION int choose_pivot(const Team& team, int order, int t, std::uint32_t open, Block& block) const {
    if (all.method == FrontMethod::cholesky) return t;
    const T* const column = block.b[t];
    // Each rotation enlarges the diagonal entry by 1 / threshold at least, unless cancellation has left nothing of the
    // block's symmetry.
    for (int rotations = 0; rotations < pivot_block; ++rotations) {
      const int row = largest_in(team, column, order, open);
      const bool is_small = abs(column[t]) < threshold * abs(column[row]);
      if (all.method == FrontMethod::lu) return is_small || !(open >> t & 1) ? row : t;
      if (!is_small || !is_usable_pivot(abs(column[row]))) return t;
      rotate(team, order, t, row, block);
    }
    return t;
  }

  /// Column t becomes `cosine` times itself plus `sine` times column r.
  struct Rotation {
    Part cosine;
    T sine;
  };

  /// Diagonalizes the 2 x 2 block of rows and columns t and r, and puts its larger eigenvalue at t. No rotation need do
  /// that for a complex symmetric block, so there it only brings an entry as large as the coupling to t.
  KOKKOS_INLINE_FUNCTION Rotation find_rotation(int t, int r, const Block& block) const {
    const T middle = (block.b[t][t] + block.b[r][r]) / 2, entry = block.b[t][r];
    if (is_complex_symmetric()) {
      const Part half_root = Kokkos::sqrt(Part{0.5});
      return {half_root, real_part(conjugate(middle) * entry) < 0 ? -half_root : half_root};
    }
    const Part mean = real_part(middle), coupling = abs(entry);
    const Part spread = real_part(block.b[t][t]) - mean,
               radius = Kokkos::copysign(Kokkos::hypot(spread, coupling), mean);
    const bool is_nearer_t = spread * radius >= 0;
    const Part along = is_nearer_t ? radius + spread : coupling, across = is_nearer_t ? coupling : radius - spread;
    const Part length = Kokkos::hypot(along, across);
    return {along / length, sign_of(entry) * (across / length)};
  }

  KOKKOS_INLINE_FUNCTION void rotate(const Team& team, int order, int t, int r, Block& block) const {
    const Rotation rotation = find_rotation(t, r, block);
    const auto turn = [=](T& u, T& v, T sine) {
      const T old = u;
      u = rotation.cosine * old + sine * v;
      v = rotation.cosine * v - conjugate(sine) * old;
    };
    team.team_barrier();
    for_each(team, order, 1, [&](int i, int) {
      turn(block.b[t][i], block.b[r][i], rotation.sine);
      turn(block.x(t)[i], block.x(r)[i], rotation.sine);
    });
    for_each(team, order, 1, [&](int j, int) { turn(block.b[j][t], block.b[j][r], conjugate(rotation.sine)); });
    team.team_barrier();
  }

  KOKKOS_INLINE_FUNCTION bool is_complex_symmetric() const {
    return parts_of<T> == 2 && all.sides() == 1 && !all.is_hermitian;
  }

  KOKKOS_INLINE_FUNCTION bool is_replaced(T pivot) const {
    return all.method != FrontMethod::cholesky && abs(pivot) < static_cast<Part>(rule.least);
  }
  KOKKOS_INLINE_FUNCTION T usable(T pivot) const {
    return is_replaced(pivot) ? static_cast<Part>(rule.replacement) : pivot;
  }

  KOKKOS_INLINE_FUNCTION void eliminate(const Team& team, int order, int t, int row, std::uint32_t open,
                                        Block& block) const {
    const T pivot = all.conjugates() ? real_part(block.b[t][row]) : block.b[t][row], inverse = 1 / usable(pivot);
    const auto subtract = [&](T* __restrict to, T weight, const T* __restrict from) {
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, order), [&](int i) { to[i] -= weight * from[i]; });
    };
    for (int j = team.team_rank(); j < order; j += on_gpu ? warps : 1) {
      if (j == t) {
        block.pivots[t] = pivot;
        block.pivot_rows[t] = row;
      } else if (j > t) {
        T weight = 0;
        Kokkos::single(
            Kokkos::PerThread(team), [&](T& found) { found = block.b[j][row] * inverse; }, weight);
        subtract(block.b[j], weight, block.b[t]);
        subtract(block.x(j), weight, block.x(t));
      }
      if (all.sides() == 2 && (open >> j & 1)) subtract(block.y[j], block.b[t][j] * inverse, block.y[row]);
    }
  }

  KOKKOS_INLINE_FUNCTION void store(const Team& team, const Front& front, int order, Block& block) const {
    for_each(team, order, 1, [&](int t, int) {
      const T pivot = block.pivots[t], used = usable(pivot);
      if (!is_usable_pivot(all.method == FrontMethod::cholesky ? real_part(used) : abs(used))) report->broke_down = 1;
      if (is_replaced(pivot)) Kokkos::atomic_inc(&report->replaced);
      if (abs(pivot) <= static_cast<Part>(rule.zero)) Kokkos::atomic_inc(&report->zeros);
      const bool takes_root = is_complex_symmetric(), is_negative = !takes_root && real_part(used) < 0;
      if (all.signs) all.signs[front.first + first + t] = is_negative ? -1 : 1;
      if (all.signs && is_negative) Kokkos::atomic_inc(&report->negative);
      block.pivots[t] = takes_root ? 1 / square_root(used) : conjugate(sign_of(used)) / Kokkos::sqrt(abs(used));
    });
    team.team_barrier();
    const int top = all.strips.start_of(first), width = Kokkos::min(all.strips.width, front.pivots - top);
    const Size stride = all.strips.stride(front.order, first);
    for (int side = 0; side < all.sides(); ++side) {
      T* const rows = all.panel(front, side).column(top) + first;
      for_each(team, order, width, [&](int i, int j) {
        const int t = top + j - first;
        rows[i + j * stride] = t < 0 || t >= order ? 0
                               : side == 0         ? block.x(t)[i] * block.pivots[t]
                                                   : block.y[block.pivot_rows[t]][i] * abs(block.pivots[t]);
      });
    }
  }
};

}  // namespace mxp::portable
