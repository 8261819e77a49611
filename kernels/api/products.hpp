// Dense products on scaled low-precision operands. Every pointer is to back-end memory.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "api/buffer.hpp"
#include "api/device.hpp"
#include "api/runtime.hpp"
#include "formats/format.hpp"
#include "formats/packed.hpp"
#include "formats/scalar.hpp"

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
  template <class U>
  requires(std::is_same_v<U, const T> && !std::is_const_v<T>) operator MatrixView<U>() const {
    return {data, rows, columns, row_stride, column_stride};
  }
};

enum class Scaling {
  automatic,
  tile,     ///< a scale for each 32 x 32 tile; MX formats have one for each 32 elements instead
  vector,   ///< scales that are constant along the summed dimension: one for each row of A and column of B
  uniform,  ///< one scale for each operand
};

/// How far below the diagonal a product of the upper triangle may run.
inline constexpr int upper_only_band = 2048;

struct ProductRequest {
  Format format = Format::fp32;
  Scaling scaling = Scaling::automatic;
  bool may_fall_back = false;  ///< to FP32, where the device lacks the format
  float bound_a = 0;           ///< a known bound on the parts of a_ij, which saves a uniform scale its pass; 0 for none
  float bound_b = 0;
  bool upper_only = false;  ///< of a square C; entries below the diagonal may be updated, up to upper_only_band
  bool conjugates_a = false;
  bool conjugates_b = false;
};

/// What ran.
struct ProductPath {
  Format format = Format::fp32;
  bool tensor_cores = false;
  const char* kernel = "";
  const char* reason = "";
  Scaling scaling = Scaling::automatic;  ///< `automatic` where no scale was needed
};

/// Queues products on one stream, and keeps its scratch memory between calls. C is not read if beta is zero. It
/// overlaps neither operand, unless the request is for uniform scales in a narrower format: both operands are then
/// converted before C is written. A request that cannot run throws before anything is written.
class Multiplier {
 public:
  virtual ~Multiplier() = default;

  /// C = beta C + alpha A B, with A and B rounded to the format and the sums in FP32.
  virtual ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const float> a,
                               MatrixView<const float> b, float beta, MatrixView<float> c) = 0;
  /// The same for FP64 matrices, whose range the scales carry. With the format fp64, it is in FP64 throughout.
  virtual ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const double> a,
                               MatrixView<const double> b, double beta, MatrixView<double> c) = 0;
  /// The same two for complex matrices. A rounded product runs on the real kernels, as one of twice the width and
  /// depth, so both parts of an entry share their scale.
  virtual ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const Complex<float>> a,
                               MatrixView<const Complex<float>> b, float beta, MatrixView<Complex<float>> c) = 0;
  virtual ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const Complex<double>> a,
                               MatrixView<const Complex<double>> b, double beta, MatrixView<Complex<double>> c) = 0;

  /// Allocates now what products of Scalar32 matrices up to this shape would allocate when they first run.
  virtual void reserve(const ProductRequest& request, Size rows, Size columns, Size depth) = 0;

  /// Asks later products to keep to this many multiprocessors, so that another stream finds room; 0 for all. cuBLASLt
  /// and the persistent Hopper kernels heed it; the others give way block by block.
  virtual void confine(int multiprocessors) = 0;

  /// Converts a real A (left) or B (right) once, for several products. The result lies in `storage`, which grows if it
  /// must.
  virtual PackedView pack(const ProductRequest& request, Side side, MatrixView<const float> matrix,
                          Buffer<std::byte>& storage) = 0;
  virtual PackedView pack(const ProductRequest& request, Side side, MatrixView<const double> matrix,
                          Buffer<std::byte>& storage) = 0;
  /// The same in three steps, for an FP32 operand that travels: its size, its layout in memory of the caller's, which
  /// is aligned to 256 bytes, and its conversion. A copy of those bytes, laid out alike, is the same operand.
  virtual Size packed_size(const ProductRequest& request, Size lines, Size depth) const = 0;
  virtual PackedView lay_out(const ProductRequest& request, Side side, Size lines, Size depth,
                             std::byte* storage) const = 0;
  virtual void pack(const ProductRequest& request, MatrixView<const float> lines, const PackedView& to) = 0;
  /// The numbers that a packed operand stands for, in the shape that was packed.
  virtual void unpack(const PackedView& packed, MatrixView<double> matrix) = 0;

  /// The strict product: it runs in the format of its operands or throws, and never converts or falls back.
  virtual ProductPath multiply(float alpha, const PackedView& a, const PackedView& b, float beta,
                               MatrixView<float> c) = 0;
  virtual ProductPath multiply(double alpha, const PackedView& a, const PackedView& b, double beta,
                               MatrixView<double> c) = 0;
};

class TileProducts {
 public:
  virtual ~TileProducts() = default;
  virtual std::unique_ptr<Multiplier> make_multiplier(Stream stream) = 0;
};

}  // namespace mxp
