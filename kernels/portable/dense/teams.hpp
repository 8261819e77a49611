// Loop shapes that suit both a GPU, whose neighbouring threads read neighbouring entries, and a CPU, where one thread
// reads a run of them.
#pragma once

#include "api/products.hpp"
#include "formats/scalar.hpp"
#include "portable/execution.hpp"

namespace mxp::portable {

/// How many consecutive entries one work item takes.
template <Size OnHost>
inline constexpr Size run_length = on_gpu ? 1 : OnHost;

/// Teams of `threads` on a GPU, and of one thread on a CPU.
inline auto teams(Stream stream, Size count, int threads = 256) {
  return recordable(TeamPolicy(space(stream), static_cast<int>(count), on_gpu ? threads : 1));
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T& at(const MatrixView<T>& m, Size i, Size j) {
  return m.data[i * m.row_stride + j * m.column_stride];
}

/// In one instruction on a GPU, where even complex arrays are aligned to their entries.
KOKKOS_FORCEINLINE_FUNCTION Scalar load_whole(const Scalar* entry) {
  return *static_cast<const Scalar*>(on_gpu ? __builtin_assume_aligned(entry, sizeof(Scalar)) : entry);
}

/// Calls use(i, load(i)) for this thread's share of [first, last). Loads are batched, so that several are in flight.
template <class Load, class Use>
KOKKOS_FORCEINLINE_FUNCTION void stream_through(const Team& team, Size first, Size last, const Load& load,
                                                const Use& use) {
  constexpr int batch = on_gpu ? 8 : 1;
  const Size step = on_gpu ? team.team_size() : 1;
  Size i = first + team.team_rank();
  for (; i + (batch - 1) * step < last; i += batch * step) {
    decltype(load(i)) loaded[batch];
    for (int k = 0; k < batch; ++k) loaded[k] = load(i + k * step);
    for (int k = 0; k < batch; ++k) use(i + k * step, loaded[k]);
  }
  for (; i < last; i += step) use(i, load(i));
}

}  // namespace mxp::portable
