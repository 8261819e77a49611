// Operations on a square FP64 matrix of which each rank holds some rows, column-major. All are collective.
#pragma once

#include "api/dense.hpp"
#include "api/pieces.hpp"
#include "parallel/row_layout.hpp"

namespace mxp::dense {

/// A column-major block without gaps.
inline MatrixView<Scalar> packed(Scalar* data, Size rows, Size columns) { return {data, rows, columns, 1, rows}; }

/// With A or its transpose. The vectors are spread as the rows are.
void multiply(RowLayout& layout, MatrixView<const Scalar> a, bool transposed, DenseProduct product);

/// This rank's rows of the transpose, packed.
Buffer<Scalar> transpose(RowLayout& layout, MatrixView<const Scalar> a);

/// This rank's rows of the symmetric or Hermitian matrix that has this triangle of A, packed.
Buffer<Scalar> symmetrize(RowLayout& layout, MatrixView<const Scalar> a, Copy::Part triangle, bool is_hermitian);

/// Whether a complex matrix is Hermitian but for rounding errors.
bool seems_hermitian(RowLayout& layout, MatrixView<const Scalar> a);

}  // namespace mxp::dense
