// Prolongators for one unknown a node. A thread sums the terms of a row in a short list, and keeps the largest weights.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// A row of P while it is summed. A term in a column that finds no room counts only towards the row's sum.
struct Weights {
  static constexpr int capacity = 24;

  Index columns[capacity];
  Scalar values[capacity];
  int count = 0, room = capacity;
  Scalar total = 0;

  KOKKOS_FUNCTION void add(Index column, Scalar term) {
    int place = 0;
    while (place < count && columns[place] != column) ++place;
    total += term;
    if (place < count) {
      values[place] += term;
    } else if (count < room) {
      columns[count] = column;
      values[count++] = term;
    }
  }

  /// Leaves the weights that are kept. They are compared in FP32, so that rounding errors, which
  /// differ between devices, decide few ties.
  KOKKOS_FUNCTION void truncate(Truncation truncation) {
    double largest = 0;
    for (int k = 0; k < count; ++k) largest = Kokkos::max(largest, abs(values[k]));
    float shares[capacity];
    int kept = 0;
    for (int k = 0; k < count && largest > 0; ++k) {
      const auto share = static_cast<float>(abs(values[k]) / largest);
      shares[kept] = share, columns[kept] = columns[k], values[kept] = values[k];
      kept += share >= static_cast<float>(truncation.least_share);
    }
    for (count = kept; count > truncation.most_weights;) {
      int least = 0;
      for (int k = 1; k < count; ++k) least = shares[k] <= shares[least] ? k : least;
      --count;
      shares[least] = shares[count], columns[least] = columns[count], values[least] = values[count];
    }
  }
};

/// The entries of a row in turn, each with whether the graph has it.
template <class Visit>
KOKKOS_INLINE_FUNCTION void for_couplings(const CsrBlock& a, const CsrPattern& graph, Size row, const Visit& visit) {
  Index edge = graph.row_offsets[row];
  const Index last_edge = graph.row_offsets[row + 1];
  for (Index k = a.pattern.row_offsets[row], end = a.pattern.row_offsets[row + 1]; k < end; ++k) {
    const Index column = a.pattern.column_indices[k];
    const bool is_strong = edge < last_edge && graph.column_indices[edge] == column;
    edge += is_strong;
    visit(column, a.values[k], is_strong);
  }
}

/// The terms of a row of P, which are to be multiplied by the factor that it returns.
struct SmoothedAggregates {
  CsrBlock a;
  CsrPattern graph;
  const Index* aggregates;
  const Scalar* vector;
  double omega;

  KOKKOS_FUNCTION Scalar operator()(Size row, Weights& weights) const {
    if (aggregates[row] < 0) return 0;
    Scalar weak = 0, weak_product = 0, strong = 0;
    weights.add(aggregates[row], 0);
    for_couplings(a, graph, row, [&](Index column, Scalar value, bool is_strong) {
      const Scalar product = vector ? value * vector[column] : value;
      // The entries of a row add up as real ones do only in the phases of the vector.
      if (has_complex_scalars && vector) value *= sign_of(vector[column]) * conjugate(sign_of(vector[row]));
      if (is_strong) {
        strong -= value;
        if (aggregates[column] >= 0) weights.add(aggregates[column], product);
      } else {
        weak += value, weak_product += product;
      }
    });
    // The filtered row is made diagonally dominant, so that no eigenvalue of F^-1 A_s is above 2.
    const Scalar diagonal = strong == 0 ? 1 : signed_abs(weak / strong) > 1 ? weak : strong, factor = -omega / diagonal;
    weights.add(aggregates[row], (strong == 0 ? 0 : weak_product) + (vector ? vector[row] : 1) / factor);
    return factor;
  }
};

/// The form of Li, Sjogreen and Yang: a strong fine neighbour k is replaced by a mean of its strong coarse neighbours
/// and of the point i itself, weighted by k's couplings to them.
struct ExtendedInterpolation {
  CsrBlock a;
  CsrPattern graph;
  const Index* points;
  CsrBlock couplings;
  bool is_symmetric;

  /// k's coupling to i, given a_ik. That stands in for it if k is a ghost.
  KOKKOS_FUNCTION double coupling_back(Size i, Index k, Scalar value) const {
    if (is_symmetric || k >= a.pattern.rows) return abs(value);
    const Index mirror = find_entry(a.pattern, k, static_cast<Index>(i));
    return mirror >= 0 && real_part(conjugate(sign_of(value)) * a.values[mirror]) > 0 ? abs(a.values[mirror]) : 0;
  }

  KOKKOS_FUNCTION Scalar operator()(Size row, Weights& weights) const {
    if (points[row] >= 0) weights.add(points[row], 1);
    if (points[row] != CoarseNodes::none) return 1;
    Scalar diagonal = 0;
    for_couplings(a, graph, row, [&](Index k, Scalar value, bool is_strong) {
      if (!is_strong) return void(diagonal += value);
      if (points[k] >= 0) weights.add(points[k], value);
      if (points[k] != CoarseNodes::none) return;
      const Index first = couplings.pattern.row_offsets[k], last = couplings.pattern.row_offsets[k + 1];
      double sum = 0;
      for (Index l = first; l < last; ++l) sum += real_part(couplings.values[l]);
      if (sum == 0) return void(diagonal += value);
      const double back = coupling_back(row, k, value);
      const Scalar share = value / (sum + back);
      diagonal += share * back;
      for (Index l = first; l < last; ++l)
        weights.add(couplings.pattern.column_indices[l], share * couplings.values[l]);
    });
    // The weights sum to at most 1 in an M-matrix. In an indefinite one, nothing else would bound them.
    if (weights.total == 0) return 0;
    return signed_abs(-diagonal / weights.total) > 0.8 ? -1 / diagonal : 1.25 / weights.total;
  }
};

/// Finds the rows of P, and stores each in as many places as the longest may need; or, without `lengths`, finds new
/// values in P's pattern.
template <class Terms>
struct FindWeights {
  Terms terms;
  Truncation truncation;
  const Index* offsets;
  Index *lengths, *columns;
  Scalar* values;

  KOKKOS_FUNCTION void operator()(Size row) const {
    const Size first = lengths ? row * truncation.most_weights : offsets[row];
    Weights weights;
    if (!lengths) {
      weights.room = weights.count = offsets[row + 1] - offsets[row];
      for (int k = 0; k < weights.count; ++k) weights.columns[k] = columns[first + k], weights.values[k] = 0;
    }
    const Scalar factor = terms(row, weights);
    if (lengths) {
      weights.truncate(truncation);
      lengths[row] = weights.count;
    }
    Scalar dropped = weights.total;
    double magnitude = 0;
    for (int k = 0; k < weights.count; ++k) dropped -= weights.values[k], magnitude += abs(weights.values[k]);
    const Scalar spread = magnitude > 0 ? dropped / magnitude : 0;
    for (int k = 0; k < weights.count; ++k) {
      int place = 0;
      for (int other = 0; other < weights.count; ++other) place += weights.columns[other] < weights.columns[k];
      columns[first + place] = weights.columns[k];
      values[first + place] = factor * (weights.values[k] + spread * abs(weights.values[k]));
    }
  }
};

/// Gives P the rows that are stored `pitch` places apart, whose lengths it has.
void pack_rows(Runtime& runtime, int pitch, const Index* columns, const Scalar* values, OwnedCsr& p) {
  lay_out_rows(runtime, p);
  p.provide_values(runtime, "prolongator");
  const Index* offsets = p.row_offsets.data();
  Index* packed_columns = p.column_indices.data();
  Scalar* packed_values = p.values.data();
  Kokkos::parallel_for(
      "pack_rows", range(runtime.stream(), p.rows), KOKKOS_LAMBDA(Size row) {
        const Index first = offsets[row], length = offsets[row + 1] - first;
        for (Index k = 0; k < length; ++k) {
          packed_columns[first + k] = columns[row * pitch + k];
          packed_values[first + k] = values[row * pitch + k];
        }
      });
}

template <class Terms>
void interpolate(Runtime& runtime, Index rows, const Terms& terms, Truncation truncation, OwnedCsr& p) {
  const auto launch = [&](const FindWeights<Terms>& kernel) {
    Kokkos::parallel_for("find_weights", range(runtime.stream(), rows), kernel);
  };
  if (p.has_pattern()) {
    p.provide_values(runtime, "prolongator");
    return launch({terms, truncation, p.row_offsets.data(), nullptr, p.column_indices.data(), p.values.data()});
  }
  p = start_rows(runtime, rows, 0);
  const Buffer<Index> columns(runtime, Size{rows} * truncation.most_weights, "prolongator");
  const Buffer<Scalar> values(runtime, columns.size(), "prolongator");
  launch({terms, truncation, nullptr, p.row_offsets.data(), columns.data(), values.data()});
  pack_rows(runtime, truncation.most_weights, columns.data(), values.data(), p);
}

}  // namespace

OwnedCsr Multigrid::make_tentative(Index rows, const CoarseNodes& aggregates, const Scalar* vector) {
  OwnedCsr t = start_rows(runtime_, rows, aggregates.count);
  const Index* of_node = aggregates.of_node.data();
  Index* offsets = t.row_offsets.data();
  Kokkos::parallel_for(
      "count_members", range(stream_, rows), KOKKOS_LAMBDA(Size i) { offsets[i] = of_node[i] >= 0; });
  lay_out_rows(runtime_, t);
  t.provide_values(runtime_, "tentative prolongator");
  Index* columns = t.column_indices.data();
  Scalar* values = t.values.data();
  Kokkos::parallel_for(
      "list_members", range(stream_, rows), KOKKOS_LAMBDA(Size i) {
        if (of_node[i] < 0) return;
        columns[offsets[i]] = of_node[i];
        values[offsets[i]] = vector ? vector[i] : 1;
      });
  return t;
}

void Multigrid::smooth_aggregates(const CsrBlock& a, const StrengthGraph& graph, const CoarseNodes& aggregates,
                                  const Scalar* vector, double omega, Truncation truncation, OwnedCsr& p) {
  interpolate(runtime_, a.pattern.rows,
              SmoothedAggregates{a, graph.edges.pattern(), aggregates.of_node.data(), vector, omega}, truncation, p);
}

OwnedCsr Multigrid::couple_to_coarse_points(const CsrBlock& a, const StrengthGraph& graph, const CoarseNodes& points) {
  const CsrPattern edges = graph.edges.pattern();
  const Index* of_node = points.of_node.data();
  OwnedCsr couplings = start_rows(runtime_, edges.rows, points.count);
  Index* offsets = couplings.row_offsets.data();
  Kokkos::parallel_for(
      "count_coarse_neighbours", range(stream_, edges.rows), KOKKOS_LAMBDA(Size i) {
        if (of_node[i] != CoarseNodes::none) return;
        Index count = 0;
        for (Index k = edges.row_offsets[i]; k < edges.row_offsets[i + 1]; ++k)
          count += of_node[edges.column_indices[k]] >= 0;
        offsets[i] = count;
      });
  lay_out_rows(runtime_, couplings);
  couplings.provide_values(runtime_, "couplings to coarse points");
  Index* columns = couplings.column_indices.data();
  Scalar* values = couplings.values.data();
  Kokkos::parallel_for(
      "list_coarse_neighbours", range(stream_, edges.rows), KOKKOS_LAMBDA(Size i) {
        Index edge = edges.row_offsets[i];
        for (Index k = a.pattern.row_offsets[i], next = offsets[i], end = offsets[i + 1]; next < end; ++k) {
          const Index column = a.pattern.column_indices[k], point = of_node[column];
          const bool is_strong = edges.column_indices[edge] == column;
          columns[next] = point;
          values[next] = abs(a.values[k]);
          edge += is_strong;
          next += is_strong & (point >= 0);
        }
      });
  return couplings;
}

void Multigrid::interpolate_classically(const CsrBlock& a, bool is_symmetric, const StrengthGraph& graph,
                                        const CoarseNodes& points, const CsrBlock& couplings, Truncation truncation,
                                        OwnedCsr& p) {
  interpolate(runtime_, a.pattern.rows,
              ExtendedInterpolation{a, graph.edges.pattern(), points.of_node.data(), couplings, is_symmetric},
              truncation, p);
}

}  // namespace mxp::portable
