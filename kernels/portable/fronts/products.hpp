// The products of one step in all the fronts of a batch. A team computes 64 x 64 entries at a time, in patches that fit
// in registers: one patch a thread on a GPU, and each in turn on a CPU.
#pragma once

#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

template <class T>
struct MultiplyFronts {
  static constexpr int side = 64, depth = pivot_block, patches = side * side / 16;
  static constexpr int team_size = on_gpu ? patches : 1, patches_a_thread = patches / team_size;

  struct alignas(16) Quad {
    T at[4];
  };
  struct Slices {
    Quad a[depth][side / 4], b[depth][side / 4];
  };
  struct Patch {
    T sums[4][4];  ///< by column, then row
  };

  Fronts<T> all;
  Sharing sharing;
  FrontStep step;
  Size limit;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    Slices& slices = scratch_of<Slices>(team);
    const Front front = all.fronts[sharing.front_of(team.league_rank())];
    int tile = sharing.share_of(team.league_rank());  // counts from the start of the product at hand
    step.for_each_product(all, front, [&](const FrontProduct<T>& product) {
      if (product.multiplications() >= limit) return;
      const int down = ceil_div(static_cast<int>(product.c.rows), side);
      const int tiles = down * ceil_div(static_cast<int>(product.c.columns), side);
      for (; tile < tiles; tile += sharing.shares) {
        const int top = tile % down * side, left = tile / down * side;
        if (top >= left || !product.lower_only) multiply_tile(team, product, top, left, slices);
      }
      tile -= tiles;
    });
  }

  /// A product in place has one slice, which is read in full before anything is written.
  static KOKKOS_FORCEINLINE_FUNCTION void multiply_tile(const Team& team, const FrontProduct<T>& product, int top,
                                                        int left, Slices& slices) {
    const MatrixView<T>& c = product.c;
    const int rows = Kokkos::min(int{side}, static_cast<int>(c.rows) - top);
    const int columns = Kokkos::min(int{side}, static_cast<int>(c.columns) - left);
    const auto for_each_patch = [&](const auto& visit) {
      for (int own = 0; own < patches_a_thread; ++own) {
        const int patch = own * team_size + team.team_rank(), i = patch % (side / 4), j = patch / (side / 4);
        if (4 * i < rows && 4 * j < columns) visit(own, i, j);
      }
    };

    Patch own_patches[patches_a_thread];
    for_each_patch([&](int own, int, int) { own_patches[own] = {}; });
    for (int done = 0; done < product.a.columns; done += depth) {
      const int count = Kokkos::min(int{depth}, static_cast<int>(product.a.columns) - done);
      stage(team, product, top, left, done, rows, columns, count, slices);
      team.team_barrier();
      for_each_patch([&](int own, int i, int j) { accumulate(slices, i, j, count, own_patches[own]); });
      team.team_barrier();
    }
    for_each_patch([&](int own, int i, int j) {
      T* const corner = c.data + top + 4 * i + (left + 4 * j) * c.column_stride;
      Patch& patch = own_patches[own];
      const auto for_each_entry = [&](const auto& visit) {
        MXP_UNROLL
        for (int k = 0; k < 16; ++k) {
          if (4 * i + k % 4 < rows && 4 * j + k / 4 < columns)
            visit(corner[k % 4 + k / 4 * c.column_stride], patch.sums[k / 4][k % 4]);
        }
      };
      if (!product.overwrites) for_each_entry([](T entry, T& sum) { sum = entry - sum; });
      for_each_entry([](T& entry, T sum) { entry = sum; });
    });
  }

  static KOKKOS_FORCEINLINE_FUNCTION void stage(const Team& team, const FrontProduct<T>& product, int top, int left,
                                                int done, int rows, int columns, int count, Slices& slices) {
    const MatrixView<const T>&a = product.a, &b = product.b;
    const int entries = on_gpu ? side * depth : side * count;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int first = 0; first < entries; first += team_size) {
      const int i = (first + team.team_rank()) % side, p = (first + team.team_rank()) / side;
      const T sign = product.signs && p < count ? product.signs[done + p] : 1;
      slices.a[p][i / 4].at[i % 4] = i < rows && p < count ? a.data[top + i + (done + p) * a.column_stride] : 0;
      slices.b[p][i / 4].at[i % 4] =
          i < columns && p < count ? sign * b.data[(done + p) * b.row_stride + (left + i) * b.column_stride] : 0;
    }
  }

  static KOKKOS_FORCEINLINE_FUNCTION void accumulate(const Slices& slices, int i, int j, int count, Patch& stored) {
    Patch patch = stored;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int p = 0; p < count; ++p) {
      const Quad x = slices.a[p][i], y = slices.b[p][j];
      MXP_UNROLL
      for (int k = 0; k < 16; ++k) patch.sums[k / 4][k % 4] += x.at[k % 4] * y.at[k / 4];
    }
    stored = patch;
  }
};

}  // namespace mxp::portable
