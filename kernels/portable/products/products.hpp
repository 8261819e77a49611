// Conversions and products in Kokkos, for every format and shape.
#pragma once

#include "api/product_operands.hpp"
#include "api/runtime.hpp"

namespace mxp::portable {

/// Finds the scales and rounds. Inner scales are found in the same pass; outer ones take a pass before it.
void pack(Stream stream, const Conversion& conversion);

/// Writes entry k of line i to to[i * line_stride + k * depth_stride].
void unpack(Stream stream, const PackedView& from, float* to, Size line_stride, Size depth_stride);
void unpack(Stream stream, const PackedView& from, double* to, Size line_stride, Size depth_stride);

/// Writes each complex entry z as the real block [Re z, -Im z; Im z, Re z]. A product with real lines that hold both
/// parts of each entry in turn then gives both parts of each result in turn, as a row of a complex C has them.
PlainView embed(Stream stream, const PlainView& from, bool conjugates_other, void* to);

/// Makes such real lines of complex ones that are not contiguous.
PlainView separate_parts(Stream stream, const PlainView& from, void* to);

/// C = beta C + alpha A B^T, decoding to FP32 and summing in it.
void multiply(Stream stream, const PackedView& a, const PackedView& b, const ProductOutput& c);

/// C = beta C + alpha A B^T, in the precision that all three share.
void multiply(Stream stream, const PlainView& a, const PlainView& b, const ProductOutput& c);

}  // namespace mxp::portable
