// The two ways to the sparse product A B of MultigridKernels. A pattern is made in a matrix from start_rows().
#pragma once

#include "api/multigrid.hpp"

namespace mxp::portable {

void pattern_by_hashing(Runtime& runtime, CsrPattern a, CsrPattern b, int run, OwnedCsr& product);
void values_by_searching(Runtime& runtime, const CsrBlock& a, const CsrBlock& b, int run, const CsrPattern& product,
                         double* values);

void pattern_by_marking(Runtime& runtime, CsrPattern a, CsrPattern b, int run, OwnedCsr& product);
void values_by_scattering(Runtime& runtime, const CsrBlock& a, const CsrBlock& b, int run, const CsrPattern& product,
                          double* values);

}  // namespace mxp::portable
