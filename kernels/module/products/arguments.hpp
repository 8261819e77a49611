// Checks the arguments of a product and puts them in the kernels' terms.
#pragma once

#include <cstddef>

#include "api/product_operands.hpp"
#include "api/products.hpp"

namespace mxp::module {

/// The rows of a matrix as lines. Throws unless it is row- or column-major and within the kernels' limits.
template <class Float>
PlainView rows_of(MatrixView<const Float> matrix, const char* name);

/// Throws unless the lines of A and B have one depth and make a C of this shape.
void check_shapes(Size a_lines, Size a_depth, Size b_lines, Size b_depth, Size rows, Size columns);

/// C as the kernels write it, row-major. A column-major C is taken as C^T = B^T A^T, so the operands change places.
struct Target {
  ProductOutput output;
  bool swaps_operands;
  int columns_per_entry = 1;

  /// A complex C, with a column for each part.
  Target as_real() const;
  bool is_aligned() const;
};

template <class Float>
Target target_of(double alpha, double beta, MatrixView<Float> c);

/// The bound that a request gives for an operand.
float bound_of(const ProductRequest& request, Side side);

Size packed_bytes(const Packing& packing, Size lines, Size depth);
PackedView lay_out(std::byte* storage, const Packing& packing, Side side, int lines, int depth);

}  // namespace mxp::module
