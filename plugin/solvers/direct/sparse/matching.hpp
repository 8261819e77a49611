// The matching of rows to columns whose entries have the largest product (Duff and Koster).
#pragma once

#include <optional>

#include "solvers/direct/sparse/graph.hpp"

namespace mxp::multifrontal {

struct Matching {
  Indices column_of_row;
  /// They make the matched entries 1 in magnitude, and no other entry larger.
  std::vector<Real> row_scales, column_scales;
};

/// Of a finite matrix. Empty if its nonzero entries have no such matching, so that it is singular.
std::optional<Matching> match(const HostMatrix& a);

/// Whether each matched entry has a mirror image of a similar size, as in a saddle point matrix.
bool is_nearly_symmetric(const HostMatrix& a, const Matching& matching);

/// For such a matrix, cuts the matching's cycles into 2 x 2 pivots where the diagonal is too weak for single ones
/// (Duff and Pralet), and makes the scales symmetric. Returns the partner of each unknown, or -1.
Indices pair_unknowns(const HostMatrix& a, Matching& matching);

}  // namespace mxp::multifrontal
