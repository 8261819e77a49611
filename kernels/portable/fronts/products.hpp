// The products of one step in all the fronts of a batch. A team computes a square of entries at a time, in patches that
// fit in registers: one patch a thread on a GPU, and each in turn on a CPU.
#pragma once

#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

template <class T>
struct MultiplyFronts {
  static constexpr int side = sizeof(T) > 8 ? 32 : 64, depth = pivot_block, patches = side * side / 16;
  static constexpr int team_size = on_gpu ? patches : 1, patches_a_thread = patches / team_size;

  struct alignas(16) Quad {
    T at[4];
  };
  struct Slices {
    Quad a[depth][side / 4], b[depth][side / 4];
  };
  /// A thread's part of the next slices, which it loads while it multiplies the present ones.
  struct Loaded {
    T a[side * depth / team_size], b[side * depth / team_size];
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
    const auto count_from = [&](int done) {
      return Kokkos::min(int{depth}, static_cast<int>(product.a.columns) - done);
    };
    Loaded next;
    load(team, product, top, left, 0, rows, columns, count_from(0), next);
    for (int done = 0; done < product.a.columns; done += depth) {
      const int count = count_from(done);
      stage(team, next, count, slices);
      team.team_barrier();
      if (count_from(done + depth) > 0)
        load(team, product, top, left, done + depth, rows, columns, count_from(done + depth), next);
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

  /// Calls visit(k, i, p) for this thread's entry k of a slice, which is in line i at depth p.
  template <class Visit>
  static KOKKOS_FORCEINLINE_FUNCTION void for_each_loaded(const Team& team, int count, const Visit& visit) {
    const int entries = on_gpu ? side * depth / team_size : side * count;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int k = 0; k < entries; ++k)
      visit(k, (k * team_size + team.team_rank()) % side, (k * team_size + team.team_rank()) / side);
  }

  static KOKKOS_FORCEINLINE_FUNCTION void load(const Team& team, const FrontProduct<T>& product, int top, int left,
                                               int done, int rows, int columns, int count, Loaded& loaded) {
    const MatrixView<const T>&a = product.a, &b = product.b;
    for_each_loaded(team, count, [&](int k, int i, int p) {
      loaded.a[k] = i < rows && p < count ? a.data[top + i + (done + p) * a.column_stride] : 0;
      loaded.b[k] = i < columns && p < count ? b.data[(done + p) * b.row_stride + (left + i) * b.column_stride] : 0;
    });
    if (parts_of<T> == 2 && product.conjugates_b)
      for_each_loaded(team, count, [&](int k, int, int) { loaded.b[k] = conjugate(loaded.b[k]); });
    if (product.signs)
      for_each_loaded(team, count, [&](int k, int, int p) { loaded.b[k] *= p < count ? product.signs[done + p] : 1; });
  }

  static KOKKOS_FORCEINLINE_FUNCTION void stage(const Team& team, const Loaded& loaded, int count, Slices& slices) {
    for_each_loaded(team, count, [&](int k, int i, int p) {
      slices.a[p][i / 4].at[i % 4] = loaded.a[k];
      slices.b[p][i / 4].at[i % 4] = loaded.b[k];
    });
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
