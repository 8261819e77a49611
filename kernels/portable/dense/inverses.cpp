// The inverses of the diagonal blocks of triangular factors.
#include "formats/pivot.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {
namespace {

void factor_unpivoted(Stream stream, UnpivotedBlock block) {
  const MatrixView<Scalar32> w = block.entries;
  Kokkos::parallel_for(
      "factor a block without pivoting", teams(stream, 1), KOKKOS_LAMBDA(const Team& team) {
        for (Size j = 0; j < w.rows; ++j) {
          const Scalar32 found = at(w, j, j), pivot = block.is_definite ? Kokkos::sqrt(real_part(found)) : found;
          if (!is_usable_pivot(block.is_definite ? real_part(found) : sum_of_parts(found))) *block.has_failed = 1;
          team.team_barrier();
          if (team.team_rank() == 0) at(w, j, j) = pivot;
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j + 1, w.rows), [&](Size k) {
            at(w, k, j) = block.is_definite ? conjugate(at(w, j, k) /= pivot) : at(w, k, j) / pivot;
            if (!block.is_definite && !(largest_part(at(w, k, j)) <= block.largest_multiplier)) *block.has_failed = 1;
          });
          team.team_barrier();
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j + 1, w.rows), [&](Size i) {
            const Scalar32 multiplier = at(w, i, j);
            for (Size k = block.is_definite ? i : j + 1; k < w.rows; ++k) at(w, i, k) -= multiplier * at(w, j, k);
          });
          team.team_barrier();
        }
      });
}

}  // namespace

void invert_diagonal_blocks(Stream stream, const Triangle<Scalar32>& triangle, Size block, Scalar32* inverses) {
  const Triangle<Scalar32> t = triangle;
  Kokkos::parallel_for(
      "invert diagonal blocks", range(stream, t.order()), KOKKOS_LAMBDA(Size column) {
        const Size k = column % block, first = column - k, order = Kokkos::min(block, t.entries.rows - first);
        const MatrixView<Scalar32> x{inverses + first * block, order, order, block, 1};
        for (Size step = 0; step < order; ++step) {
          const Size i = t.lower ? step : order - 1 - step;
          Scalar32 entry = i == k;
          for (Size j = t.lower ? k : i + 1; j < (t.lower ? i : k + 1); ++j)
            entry -= at(t.entries, first + i, first + j) * at(x, j, k);
          at(x, i, k) = t.unit_diagonal ? entry : entry / at(t.entries, first + i, first + i);
        }
      });
}

void factor_and_invert(Stream stream, const UnpivotedBlock& block) {
  factor_unpivoted(stream, block);
  const Size order = block.inverted_width;
  if (order == 0) return;
  invert_diagonal_blocks(stream, {block.entries, true, !block.is_definite}, order, block.inverses_of_lower);
  if (!block.is_definite)
    invert_diagonal_blocks(stream, {block.entries.transposed(), true, false}, order, block.inverses_of_upper);
}

}  // namespace mxp::portable
