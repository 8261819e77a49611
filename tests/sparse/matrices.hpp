// PETSc matrices for the tests of aijmxp.
#pragma once

#include "sparse/oracle.hpp"
#include "support/petsc.hpp"

namespace mxp::test {

/// The sample over all ranks, of the type that the options in force name, or else of `type`.
Scoped<Mat> assemble(const Sample& a, MatType type = nullptr);

/// All of the matrix's entries, on every rank.
Sample entries_of(Mat matrix);

/// MatMult() on vectors that the matrix creates.
std::vector<Scalar> times(Mat matrix, const std::vector<Scalar>& x);

/// What -mat_view ::ascii_info prints.
std::string info_of(Mat matrix);

/// Whether MatMult() ran on the compressed copy, and agrees with the entries that PETSc holds.
::testing::AssertionResult multiplies_exactly(Mat matrix);

}  // namespace mxp::test
