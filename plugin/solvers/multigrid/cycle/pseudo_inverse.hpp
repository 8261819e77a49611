// The inverse of a small matrix that may be singular, on the host.
#pragma once

#include <vector>

#include "formats/scalar.hpp"

namespace mxp::multigrid {

/// LAPACK's routines for square matrices, stored by columns. Each overwrites `a`, and returns false if it fails.
struct Lapack {
  /// xGETRF and xGETRI.
  bool (*invert)(int order, Scalar* a);
  /// xGESVD: a = U diag(sigma) V^H, with sigma descending.
  bool (*decompose)(int order, Scalar* a, Scalar* u, Real* sigma, Scalar* v_adjoint);
};

struct PseudoInverse {
  std::vector<Scalar> entries;
  int nullity = 0;
};

/// The Moore-Penrose inverse, where singular values up to `negligible` count as zero, plus a term that makes it
/// nonsingular: a preconditioned norm cannot see what a singular preconditioner drops. That term amplifies the null
/// space as much as the inverse amplifies any other vector, and no more. The result is stored as `a` is, by rows or by
/// columns. It is NaN if `a` is not finite.
PseudoInverse pseudo_inverse(const Lapack& lapack, std::vector<Scalar> a, int order, double negligible);

}  // namespace mxp::multigrid
