// Dense kernels for a CPU with AVX2. api/dense.hpp gives their formulas.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "api/dense.hpp"

namespace mxp::x86 {

/// It finds the asymmetry only of a whole matrix, and no squares.
void survey_rows(VectorUnit unit, MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey);

/// Reads one triangle, once for both results.
void multiply_hermitian(VectorUnit unit, MatrixView<const Scalar> a, const DenseProduct& product);

/// Reads a column-major matrix once for both results.
void multiply_with_magnitudes(VectorUnit unit, MatrixView<const Scalar> a, const DenseProduct& product);

/// By the BLAS, and not for magnitudes.
void multiply_dense(BlasLookup find_blas, MatrixView<const Scalar> a, const DenseProduct& product);

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(const Backend& backend, const char* reason);

}  // namespace mxp::x86
