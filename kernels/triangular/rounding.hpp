// Scales FP64 factors, and rounds them into slices.
#pragma once

#include <cmath>

#include "triangular/graph.hpp"

namespace mxp::triangular {

/// Makes the factors of unit S A S, which are S L S^-1, unit S D S and S^-1 U S.
struct Rounding {
  GraphView graph;  ///< of the factors, or of their transpose with the sources among them
  bool is_transposed = false;
  const Scalar* values = nullptr;
  const Scalar* inverses = nullptr;
  const float* scales = nullptr;  ///< S, for each row in the order of elimination
  Real unit = 1;
  const Index* node_at = nullptr;  ///< for each position

  Factors factors;
};

/// The largest parts in the scaled factors.
struct Growth {
  float in_triangles = 1;
  float in_diagonal = 1;
};

/// Rounds so many rows of the node in one lane, from `top` on. `Fixed` is the node size or 0, and store(to, from)
/// converts one column of those rows.
template <int Fixed, int rows, class Stored, class Store>
MXP_INLINE void round_rows(const Rounding& job, Index number, int lane, int top, const Store& store, Growth& growth) {
  using Wide = Inverse<Stored>;
  const Factors& factors = job.factors;
  const int size = Fixed ? Fixed : factors.node_size, width = factors.lanes * size, place = lane * size + top;
  const Index node = job.node_at[number * factors.lanes + lane];
  const auto read = [&](const Scalar* blocks, Index which, int r, int c) {
    return blocks[(Size{which} * size + (job.is_transposed ? top + r : c)) * size + (job.is_transposed ? c : top + r)];
  };
  const auto entry_of = [&](Index k) { return job.is_transposed ? transposed_source(job.graph.sources[k]) : k; };

  const float* own = job.scales + Size{node} * size;
  RealOf<Wide> largest[rows] = {};
  for (const bool is_upper : {false, true}) {
    const Triangle& triangle = is_upper ? factors.upper : factors.lower;
    const Slice slice = triangle.slices[number];
    const Index steps = job.graph.steps(node, is_upper);
    Real row_factors[rows];
    for (int r = 0; r < rows; ++r) row_factors[r] = is_upper ? 1 / own[top + r] : own[top + r];
    Stored* to = static_cast<Stored*>(triangle.values) + Size{slice.first_step} * size * width + place;
    for (Index step = 0; step < steps; ++step) {
      const Index k = job.graph.entry(node, is_upper, step), which = entry_of(k);
      const float* other = job.scales + Size{job.graph.columns[k]} * size;
      for (int c = 0; c < size; ++c, to += width) {
        const Real column_factor = is_upper ? other[c] : 1 / other[c];
        Wide column[rows];
        for (int r = 0; r < rows; ++r) {
          column[r] = static_cast<Wide>(read(job.values, which, r, c) * (row_factors[r] * column_factor));
          largest[r] = larger(largest[r], largest_part(column[r]));
        }
        store(to, column);
      }
    }
    for (Size column = Size{steps} * size; column < Size{slice.steps} * size; ++column, to += width) {
      for (int r = 0; r < rows; ++r) to[r] = Stored{};
    }
  }

  Wide* to = static_cast<Wide*>(factors.inverses) + Size{number} * size * width + place;
  for (int r = 0; r < rows; ++r) {
    factors.scales[Size{number} * width + place + r] = own[top + r];
    growth.in_triangles = larger(growth.in_triangles, static_cast<float>(largest[r]));
    for (int c = 0; c < size; ++c) {
      const Real scale = job.unit * own[top + r] * own[c];
      const Scalar pivot = read(job.values, entry_of(job.graph.diagonals[node]), r, c) * scale;
      to[c * width + r] = static_cast<Wide>(read(job.inverses, node, r, c) / scale);
      growth.in_diagonal = larger(growth.in_diagonal, static_cast<float>(largest_part(pivot)));
    }
  }
}

}  // namespace mxp::triangular
