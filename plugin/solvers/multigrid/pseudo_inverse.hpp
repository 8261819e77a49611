// The inverse of a small matrix that may be singular, on the host.
#pragma once

#include <vector>

namespace mxp::multigrid {

struct PseudoInverse {
  std::vector<double> entries;
  int nullity = 0;
};

/// The Moore-Penrose inverse of a row-major matrix, whose rank is the number of pivots above `negligible`.
PseudoInverse pseudo_inverse(std::vector<double> a, int order, double negligible);

}  // namespace mxp::multigrid
