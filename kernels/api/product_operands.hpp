// The arguments of the product kernels, once a Multiplier has checked them. Every kernel computes C = beta C +
// alpha A B^T for a row-major C, from the lines of A and of B.
#pragma once

#include "api/device.hpp"
#include "formats/packed.hpp"

namespace mxp {

/// An operand in FP32 or FP64.
struct PlainView {
  const void* data = nullptr;
  bool is_fp64 = false;
  int lines = 0;
  int depth = 0;
  bool is_line_major = true;  ///< each line is contiguous; otherwise entry k of all the lines is
  Size stride = 0;            ///< the leading dimension
  /// Only the libraries take complex operands, whose sizes and stride count complex entries.
  bool is_complex = false;
  bool is_conjugated = false;

  template <class Float>
  MXP_INLINE const Float* at(Size line, Size k) const {
    return static_cast<const Float*>(data) + (is_line_major ? line * stride + k : k * stride + line);
  }

  PlainView from_band(int band, int count) const {
    PlainView part = *this;
    part.data =
        is_fp64 ? static_cast<const void*>(at<double>(band * block_length, 0)) : at<float>(band * block_length, 0);
    part.lines = count;
    return part;
  }

  /// The entries of a line from `first`, and zeros outside the matrix.
  template <class Float, int count>
  MXP_INLINE void read(int line, int first, Float (&x)[count]) const {
    const Size step = is_line_major ? 1 : stride;
    const int present = line < lines ? depth - first : 0;
    const Float* const start = at<Float>(present > 0 ? line : 0, first);
    for (int k = 0; k < count; ++k) x[k] = k < present ? start[k * step] : 0;
  }
};

/// BLAS is column-major, so it computes C^T = B A^T. It conjugates only an operand that it also transposes.
inline bool is_expressible_in_blas(const PlainView& a, const PlainView& b) {
  return !(a.is_conjugated && a.is_line_major) && !(b.is_conjugated && !b.is_line_major);
}

/// One operand to scale and round.
struct Conversion {
  PlainView from;
  PackedView to;
  float bound = 0;  ///< on the magnitudes, or 0
  float limit = scaled_limit(describe(to.packing.format).element);

  /// Whether the outer exponents need a pass of their own over the operand.
  MXP_INLINE bool needs_survey() const {
    return to.packing.outer == OuterScale::line || (to.packing.outer == OuterScale::operand && bound == 0);
  }
};

struct ProductOutput {
  void* data = nullptr;
  bool is_fp64 = false;
  int rows = 0;
  int columns = 0;
  Size stride = 0;
  double alpha = 1;
  double beta = 0;

  template <class Float>
  MXP_INLINE Float* row(int i) const {
    return static_cast<Float*>(data) + i * stride;
  }
  ProductOutput block(int i, int j, int block_rows, int block_columns) const {
    void* const corner = is_fp64 ? static_cast<void*>(row<double>(i) + j) : row<float>(i) + j;
    return {corner, is_fp64, block_rows, block_columns, stride, alpha, beta};
  }
  template <class Float>
  MXP_INLINE void update(int i, int j, Float product) const {
    Float& entry = row<Float>(i)[j];
    entry = static_cast<Float>(alpha) * product + (beta == 0 ? 0 : static_cast<Float>(beta) * entry);
  }
};

/// Tile-scaled sums are kept relative to the largest scale that enters them, so that any exponents fit in FP32. This is
/// the weight of a block whose two exponents add up to `exponent`.
MXP_INLINE float relative_weight(int exponent, int reference) {
  return exponent - reference < -126 ? 0 : two_to<float>(exponent - reference);
}

}  // namespace mxp
