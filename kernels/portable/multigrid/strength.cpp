// Which couplings are strong.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// The extremes of a row's couplings. A complex row is first turned so that its diagonal is positive.
struct RowCouplings {
  double sign, largest, most_negative, sum = 0, diagonal = 0;
  Scalar turn = 1;

  KOKKOS_FUNCTION RowCouplings(const CsrBlock& a, Size row) {
    if (const Index k = has_complex_scalars ? find_entry(a.pattern, row, static_cast<Index>(row)) : -1; k >= 0)
      turn = conjugate(sign_of(a.values[k]));
    double least = 0, greatest = 0;
    for (Index k = a.pattern.row_offsets[row]; k < a.pattern.row_offsets[row + 1]; ++k) {
      const double share = a.pattern.column_indices[k] != row, entry = on_real_axis(a.values[k]), value = share * entry;
      diagonal += entry - value;
      least = value < least ? value : least;
      greatest = value > greatest ? value : greatest;
      sum += abs(value);
    }
    sign = diagonal < 0 ? 1 : -1;
    largest = diagonal < 0 ? greatest : -least;
    most_negative = diagonal < 0 ? -least : greatest;
  }

  KOKKOS_FUNCTION double on_real_axis(Scalar entry) const {
    return signed_abs(has_complex_scalars ? turn * entry : entry);
  }
  KOKKOS_FUNCTION double coupling(Scalar entry) const { return sign * on_real_axis(entry); }

  KOKKOS_FUNCTION bool is_isolated(double share) const { return largest == 0 || sum <= share * abs(diagonal); }

  /// Stretched and high-order elements have couplings of both signs that cancel for smooth vectors. A coupling no
  /// larger than the row's most negative one may be such a partner, so it is weak.
  KOKKOS_FUNCTION double cutoff(double threshold) const {
    return Kokkos::max(threshold * largest, Kokkos::min(most_negative, largest / 2));
  }
};

/// Compares a node's couplings with a graph that was made from earlier values. The margins let values that lie near
/// a threshold cross it: the coarse nodes are about as good on either side.
struct CountChanged {
  using value_type = Size;
  static constexpr double margin = 4;

  CsrBlock a;
  double threshold, least_watched;
  CsrPattern graph;
  const std::uint8_t* strengths;
  const std::uint8_t* was_isolated;

  KOKKOS_FUNCTION void operator()(Size node, Size& count) const {
    const RowCouplings row(a, node);
    if (row.is_isolated(was_isolated[node] ? 2 * dominance : dominance)) return;
    const double strong_above = Kokkos::min(margin * threshold, (1 + threshold) / 2) * row.largest;
    const double weak_ceiling = Kokkos::max(strong_above, 1.5 * row.cutoff(0));
    bool has_changed = was_isolated[node];
    Index edge = graph.row_offsets[node];
    for (Index k = a.pattern.row_offsets[node]; k < a.pattern.row_offsets[node + 1] && !has_changed; ++k) {
      const double coupling = row.coupling(a.values[k]);
      if (edge < graph.row_offsets[node + 1] && graph.column_indices[edge] == a.pattern.column_indices[k]) {
        const double earlier = strengths[edge++] / 255.0;
        has_changed = earlier >= least_watched && coupling < Kokkos::min(threshold, earlier / margin) * row.largest;
      } else {
        has_changed = coupling > weak_ceiling;
      }
    }
    count += has_changed;
  }
};

}  // namespace

/// The first pass leaves a byte for each entry: 0 if it is weak, and otherwise its strength.
StrengthGraph Multigrid::find_strong(const CsrBlock& a, double threshold) {
  const CsrPattern pattern = a.pattern;
  StrengthGraph graph{.edges = start_rows(runtime_, pattern.rows, pattern.columns),
                      .is_isolated = {runtime_, pattern.rows, "isolated nodes"}};
  const Buffer<std::uint8_t> mark_buffer(runtime_, pattern.entries, "strengths");
  Index* offsets = graph.edges.row_offsets.data();
  std::uint8_t *marks = mark_buffer.data(), *is_isolated = graph.is_isolated.data();
  Kokkos::parallel_for(
      "mark_strong", range(stream_, pattern.rows), KOKKOS_LAMBDA(Size node) {
        const RowCouplings row(a, node);
        is_isolated[node] = row.is_isolated(dominance);
        if (is_isolated[node]) return;
        const double cutoff = row.cutoff(threshold), unit = Kokkos::min(254 / row.largest, 1e300);
        const Scalar* values = a.values;
        std::uint8_t* const own_marks = marks;
        Index count = 0;
        for (Index k = pattern.row_offsets[node], end = pattern.row_offsets[node + 1]; k < end; ++k) {
          const double coupling = row.coupling(values[k]);
          const int is_strong = coupling > cutoff;
          own_marks[k] =
              static_cast<std::uint8_t>(-is_strong & static_cast<int>(Kokkos::max(coupling, 0.0) * unit + 1.5));
          count += is_strong;
        }
        offsets[node] = count;
      });
  lay_out_rows(runtime_, graph.edges);
  graph.strengths = Buffer<std::uint8_t>(runtime_, graph.edges.column_indices.size(), "strengths");
  Index* neighbours = graph.edges.column_indices.data();
  std::uint8_t* strengths = graph.strengths.data();
  Kokkos::parallel_for(
      "list_strong", range(stream_, pattern.rows), KOKKOS_LAMBDA(Size node) {
        for (Index k = pattern.row_offsets[node], edge = offsets[node], end = offsets[node + 1]; edge < end; ++k) {
          const std::uint8_t mark = marks[k];
          neighbours[edge] = pattern.column_indices[k];
          strengths[edge] = mark;
          edge += mark != 0;
        }
      });
  return graph;
}

Size Multigrid::count_changed_nodes(const CsrBlock& a, double threshold, const StrengthGraph& graph,
                                    double least_watched) {
  Size total = 0;
  Kokkos::parallel_reduce("count_changed_nodes", range(stream_, graph.edges.rows),
                          CountChanged{a, threshold, least_watched, graph.edges.pattern(), graph.strengths.data(),
                                       graph.is_isolated.data()},
                          total);
  return total;
}

}  // namespace mxp::portable
