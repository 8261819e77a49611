#include "portable/incomplete/numeric.hpp"

#include <bit>

#include "portable/incomplete/loops.hpp"
#include "portable/scramble.hpp"

namespace mxp::portable::incomplete {
namespace {

using triangular::Elimination;
using triangular::Growth;
using triangular::NodeElimination;

void load_matrix(Runtime& runtime, const Elimination& e) {
  for_each(
      "load matrix", runtime, Size{e.graph.nodes} * e.node_size, KOKKOS_LAMBDA(Size row) {
        NodeElimination<0>(e, static_cast<Index>(row) / e.node_size).load<1>(static_cast<Index>(row) % e.node_size);
      });
}

/// The nodes of one level.
template <int Fixed>
struct LevelElimination {
  static constexpr int block_threads = 128;

  Elimination e;
  const Index *node_at, *position_of;
  Index first, count;
  Index* refused;  ///< the first such node, counted from the end; 0 for none

  /// The updates, with a thread for each row and its lanes for the entries of an earlier node.
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int size = Fixed ? Fixed : e.node_size;
    const Index row = team.league_rank() * team.team_size() + team.team_rank(), position = first + row / size;
    if (row >= count * size || position_of[node_at[position]] != position) return;
    const GraphView& graph = e.graph;
    const Index node = node_at[position], end = graph.offsets[node + 1];
    NodeElimination<Fixed>(e, node).template update<1>(
        row % size, [&](Index k, Index q) { return graph.search(k + 1, end, graph.columns[q]); },
        [&](Index from, Index to, const auto& visit) {
          Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, from, to), visit);
        });
    if (Fixed == 1) Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, 1), [&](int) { (*this)(Size{row}); });
  }

  /// The pivots, with a thread for each node.
  KOKKOS_FUNCTION void operator()(Size i) const {
    const Index node = node_at[first + i];
    if (position_of[node] != first + i) return;
    if (!NodeElimination<Fixed>(e, node).finish()) Kokkos::atomic_max(refused, e.graph.nodes - node);
  }

  void launch(Stream stream, int lanes) const {
    using Bounds = Kokkos::LaunchBounds<block_threads>;
    const int rows_a_team = block_threads / lanes;
    const Kokkos::TeamPolicy<Space, Bounds> rows(space(stream), ceil_div(count * e.node_size, rows_a_team), rows_a_team,
                                                 lanes);
    Kokkos::parallel_for("eliminate", recordable(rows), *this);
    if constexpr (Fixed != 1) {
      const Kokkos::RangePolicy<Space, Kokkos::IndexType<Size>, Bounds> nodes(space(stream), 0, count);
      Kokkos::parallel_for("invert pivots", recordable(nodes), *this);
    }
  }
};

template <int Fixed>
Index eliminate_by_level(Runtime& runtime, const Elimination& e, const Schedule& schedule) {
  Buffer<Index> refused(runtime, 1, "refused pivot");
  refused.zero();
  load_matrix(runtime, e);
  const auto half_row =
      static_cast<unsigned>(read_back(runtime, e.graph.offsets + e.graph.nodes) / (2 * Size{e.graph.nodes} + 1));
  const int lanes = std::min<int>(std::bit_ceil(half_row), warp_size());
  for (Index k = 0; k < schedule.levels(); ++k) {
    const Index first = schedule.first_slices[k] * schedule.lanes;
    const Index positions = schedule.first_slices[k + 1] * schedule.lanes - first;
    LevelElimination<Fixed>{e, schedule.node_at.data(), schedule.position_of.data(), first, positions, refused.data()}
        .launch(runtime.stream(), lanes);
  }
  const Index from_end = read_back(runtime, refused.data());
  return from_end > 0 ? e.graph.nodes - from_end : -1;
}

/// Half the exponent of a diagonal entry of D^-1, or 0 if it has none.
KOKKOS_INLINE_FUNCTION int exponent_of_scale(const Scalar* inverses, Index row, int size) {
  const auto biased = static_cast<int>(bits_of(largest_part(inverses[Size{row} * size + row % size])) >> 52 & 0x7ff);
  return biased == 0 || biased == 0x7ff ? 0 : (biased - 1022) >> 1;
}

/// With a thread for each row of each position.
template <class Stored>
struct RoundRow {
  using value_type = Growth;

  triangular::Rounding job;

  KOKKOS_FUNCTION void operator()(Size i, Growth& growth) const {
    const int width = job.factors.width(), size = job.factors.node_size, place = static_cast<int>(i % width);
    const auto store = [](Stored* to, const triangular::Inverse<Stored>* from) { *to = static_cast<Stored>(*from); };
    triangular::round_rows<0, 1, Stored>(job, static_cast<Index>(i / width), place / size, place % size, store, growth);
  }
  KOKKOS_FUNCTION void init(Growth& growth) const { growth = {}; }
  KOKKOS_FUNCTION void join(Growth& growth, const Growth& other) const {
    growth = {larger(growth.in_triangles, other.in_triangles), larger(growth.in_diagonal, other.in_diagonal)};
  }
};

}  // namespace

Index eliminate(Runtime& runtime, const Elimination& elimination, const Schedule& schedule) {
  return triangular::with_node_size < on_gpu
             ? 5
             : 1 > (elimination.node_size, [&](auto fixed) {
                 if constexpr (on_gpu) {
                   return eliminate_by_level<decltype(fixed)::value>(runtime, elimination, schedule);
                 } else {
                   return triangular::eliminate_in_order<decltype(fixed)::value>(elimination);
                 }
               });
}

Real shift_to_dominance(Runtime& runtime, const Elimination& elimination) {
  load_matrix(runtime, elimination);
  const int size = elimination.node_size;
  return largest_of(
      "measure dominance", runtime, Size{elimination.graph.nodes} * size, Real{0}, KOKKOS_LAMBDA(Size row)->Real {
        const Index node = static_cast<Index>(row) / size, r = static_cast<Index>(row) % size;
        const GraphView& graph = elimination.graph;
        return NodeElimination<0>(elimination, node).magnitude_beside_diagonal(r, graph.offsets[node]) -
               real_part(elimination.values[(Size{graph.diagonals[node]} * size + r) * size + r]);
      });
}

Real find_scales(Runtime& runtime, const Scalar* inverses, Index nodes, int node_size, float* scales) {
  constexpr int reach = 60;  // so that the product of two scales is a normal number in FP32
  const Index rows = nodes * node_size;
  int middle = 0;
  for (const int sign : {1, -1}) {
    const auto exponent = KOKKOS_LAMBDA(Size row)->Index { return sign * exponent_of_scale(inverses, row, node_size); };
    middle += sign * largest_of("range of pivots", runtime, rows, -1024, exponent);
  }
  middle = std::clamp(middle / 2, -500, 500);
  for_each(
      "find scales", runtime, rows, KOKKOS_LAMBDA(Size row) {
        const int exponent = exponent_of_scale(inverses, row, node_size) - middle;
        scales[row] = two_to<float>(exponent < -reach ? -reach : exponent > reach ? reach : exponent);
      });
  return two_to<Real>(2 * middle);
}

Growth round_factors(Runtime& runtime, const triangular::Rounding& rounding) {
  Growth growth;
  triangular::with_storage(rounding.factors.storage, [&](auto stored) {
    Kokkos::parallel_reduce("round factors",
                            range(runtime.stream(), Size{rounding.factors.slices} * rounding.factors.width()),
                            RoundRow<decltype(stored)>{rounding}, growth);
  });
  return growth;
}

void set_bits(Runtime& runtime, Buffer<Scalar>& vector) {
  Real* x = parts_at(vector.data());
  for_each(
      "set bits", runtime, scalar_parts * vector.size(),
      KOKKOS_LAMBDA(Size i) { x[i] = reinterpret_bits<Real>(~std::uint64_t{0}); });
}

void make_trial_vector(Runtime& runtime, const triangular::Factors& factors, Scalar* r) {
  for_each(
      "make trial vector", runtime, Size{factors.slices} * factors.lanes, KOKKOS_LAMBDA(Size position) {
        for (int k = 0; k < factors.node_size; ++k) {
          const Size row = Size{factors.inputs[position]} * factors.node_size + k;
          const float entry = 0.5F + static_cast<float>(scramble(row) >> 48) / (1 << 17);
          r[row] = entry / factors.scales[position * factors.node_size + k];
        }
      });
}

Real gain_of_trial(Runtime& runtime, const triangular::Factors& factors, const Scalar* z) {
  return largest_of(
      "measure gain", runtime, Size{factors.slices} * factors.lanes, Real{1}, KOKKOS_LAMBDA(Size position)->Real {
        Real gain = 0;
        for (int k = 0; k < factors.node_size; ++k) {
          const Scalar entry = z[Size{factors.outputs[position]} * factors.node_size + k];
          if (!is_finite(entry)) return std::numeric_limits<Real>::infinity();
          gain = larger(gain, abs(entry) / factors.scales[position * factors.node_size + k]);
        }
        return gain;
      });
}

}  // namespace mxp::portable::incomplete
