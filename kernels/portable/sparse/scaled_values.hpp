// What every layout of a sparse matrix does to a value before it rounds it.
#pragma once

#include "api/sparse.hpp"
#include "formats/block.hpp"
#include "portable/execution.hpp"

namespace mxp::portable {

/// The scales meet first, so that a_ij and a_ji are rounded alike.
KOKKOS_INLINE_FUNCTION Scalar scaled(Scalar value, Scalar row_scale, Scalar column_scale) {
  return value * (row_scale * column_scale);
}

KOKKOS_INLINE_FUNCTION Scalar scaled_value(const CsrPattern& csr, const CsrValues& values, int row, int entry) {
  const Scalar row_scale = values.row_scale ? values.row_scale[row] : 1;
  const Scalar column_scale = values.column_scale ? values.column_scale[csr.column_indices[entry]] : 1;
  return scaled(values.values[entry], row_scale, column_scale);
}

/// The powers of two by which the slices of a format narrower than FP32 are scaled.
struct SliceScales {
  void* scales;
  bool are_fp32;

  /// The exponent that brings the largest value just under the limit.
  KOKKOS_INLINE_FUNCTION int exponent_for(double largest, float limit) const {
    return Kokkos::max(scale_exponent(largest, limit), are_fp32 ? -126 : -1022);
  }

  KOKKOS_INLINE_FUNCTION void store(int slice, int exponent) const {
    const double scale = two_to<double>(exponent);
    if (are_fp32) {
      static_cast<float*>(scales)[slice] = static_cast<float>(scale);
    } else {
      static_cast<double*>(scales)[slice] = scale;
    }
  }
};

}  // namespace mxp::portable
