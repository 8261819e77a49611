// Norms of blocks.
#include <algorithm>

#include "api/buffer.hpp"
#include "formats/integers.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {
namespace {

KOKKOS_INLINE_FUNCTION void combine(const Team& team, BlockNorms own, BlockNorms* to) {
  team.team_reduce(Kokkos::Max<double>(own.largest));
  team.team_reduce(Kokkos::Sum<double>(own.squares));
  if (team.team_rank() == 0) *to = own;
}

}  // namespace

void column_norms(Runtime& runtime, MatrixView<const Scalar> block, MatrixView<const Scalar> weights, double* norms) {
  Kokkos::parallel_for(
      "column norms", teams(runtime.stream(), block.columns), KOKKOS_LAMBDA(const Team& team) {
        const Size k = team.league_rank();
        const Scalar* column = block.data + k * block.column_stride;
        const Scalar* scale = weights.data ? weights.data + k * weights.column_stride : nullptr;
        double norm = 0;
        stream_through(
            team, 0, block.rows, [&](Size i) { return abs(column[i]) * (scale ? real_part(scale[i]) : 1); },
            [&](Size, double size) { norm = Kokkos::max(norm, Kokkos::isnan(size) ? HUGE_VAL : size); });
        team.team_reduce(Kokkos::Max<double>(norm));
        if (team.team_rank() == 0) norms[k] = norm;
      });
}

void find_norms(Runtime& runtime, MatrixView<const Scalar32> block, BlockNorms* norms) {
  const Size count = std::min<Size>(block.rows, std::min<Size>(ceil_div(block.rows * block.columns, 8192), 2048));
  const Buffer<BlockNorms> scratch(runtime, count, "partial norms of a block");
  BlockNorms* const parts = scratch.data();
  Kokkos::parallel_for(
      "norms of rows", teams(runtime.stream(), count), KOKKOS_LAMBDA(const Team& team) {
        float largest = 0, squares = 0;
        for (Size i = team.league_rank(); i < block.rows; i += count) {
          const Scalar32* const row = block.data + i * block.row_stride;
          stream_through(
              team, 0, block.columns, [&](Size j) { return row[j]; },
              [&](Size, Scalar32 entry) {
                largest = Kokkos::max(largest, largest_part(entry));
                squares += squared_abs(entry);
              });
        }
        combine(team, {largest, squares}, parts + team.league_rank());
      });
  Kokkos::parallel_for(
      "combine norms", teams(runtime.stream(), 1), KOKKOS_LAMBDA(const Team& team) {
        BlockNorms own;
        stream_through(
            team, 0, count, [&](Size k) { return parts[k]; },
            [&](Size, BlockNorms part) {
              own = {Kokkos::max(own.largest, part.largest), own.squares + part.squares};
            });
        combine(team, own, norms);
      });
}

}  // namespace mxp::portable
