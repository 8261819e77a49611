// Dense products on scaled low-precision operands. Every pointer is to back-end memory.
#pragma once

#include <memory>

#include "api/device.hpp"
#include "api/runtime.hpp"
#include "formats/format.hpp"

namespace mxp {

/// Entry (i, j) is data[i * row_stride + j * column_stride]. One of the strides is 1.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Size rows = 0;
  Size columns = 0;
  Size row_stride = 0;
  Size column_stride = 1;

  MatrixView block(Size row, Size column, Size block_rows, Size block_columns) const {
    return {data + row * row_stride + column * column_stride, block_rows, block_columns, row_stride, column_stride};
  }
  MatrixView transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  operator MatrixView<const T>() const { return {data, rows, columns, row_stride, column_stride}; }
};

enum class Scaling {
  automatic,
  tile,     ///< a scale for each 32 x 32 tile; MX formats have one for each 32 elements instead
  vector,   ///< scales that are constant along the summed dimension: one for each row of A and column of B
  uniform,  ///< one scale for each operand
};

struct ProductRequest {
  Format format = Format::fp32;
  Scaling scaling = Scaling::automatic;
  bool may_fall_back = false;  ///< to FP32, where the device lacks the format
  float bound_a = 0;           ///< a known bound on |a_ij|, which saves a pass; 0 for none
  float bound_b = 0;
};

/// What ran.
struct ProductPath {
  Format format = Format::fp32;
  bool tensor_cores = false;
  const char* kernel = "";
  const char* reason = "";
};

/// Converts and multiplies, keeping its scratch memory between calls.
class Multiplier {
 public:
  virtual ~Multiplier() = default;
  /// C = beta C + alpha A B, with A and B rounded to the format and the sums in FP32.
  virtual ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const float> a,
                               MatrixView<const float> b, float beta, MatrixView<float> c) = 0;
  /// The same in FP64 throughout.
  virtual ProductPath multiply(double alpha, MatrixView<const double> a, MatrixView<const double> b, double beta,
                               MatrixView<double> c) = 0;
};

class TileProducts {
 public:
  virtual ~TileProducts() = default;
  virtual std::unique_ptr<Multiplier> make_multiplier(Stream stream) = 0;
};

}  // namespace mxp
