#include "module/products/arguments.hpp"

#include <algorithm>
#include <cstdint>

#include "api/error.hpp"
#include "formats/integers.hpp"
#include "formats/scalar.hpp"

namespace mxp::module {
namespace {

/// These keep a line's bytes and a matrix's tiles countable in 32 bits.
constexpr Size longest_side = Size{1} << 27;
constexpr Size most_tiles = Size{1} << 29;

/// A packed operand's codes, and then its scales, by their offsets in bytes.
struct Layout {
  int blocks, runs, block_bytes;
  Size pitch, outer_exponents, line_scales, inner_scales, bytes;

  Layout(const Packing& packing, Size lines, Size depth)
      : blocks(static_cast<int>(ceil_div(depth, block_length))),
        runs(describe(packing.format).terms == 2 ? 3 : 1),
        block_bytes(encoding_of(packing.format).bits * block_length / 8),
        pitch(round_up(round_up(Size{runs} * blocks, 2) * block_bytes, 128)) {
    constexpr Size alignment = 256;
    const Size outer_bytes = round_up(4 * (packing.outer == OuterScale::line ? lines : 1), alignment);
    const Size bytes_a_tile = packing.inner == InnerScale::block  ? block_length
                              : packing.inner == InnerScale::tile ? 4
                                                                  : 0;
    outer_exponents = round_up(lines * pitch, alignment);
    line_scales = outer_exponents + outer_bytes;
    inner_scales = line_scales + outer_bytes;
    bytes = inner_scales + ceil_div(lines, block_length) * blocks * bytes_a_tile;
  }
};

}  // namespace

template <class Float>
PlainView rows_of(MatrixView<const Float> matrix, const char* name) {
  constexpr int parts = parts_of<Float>;
  const Size rows = matrix.rows, columns = matrix.columns;
  if (rows < 0 || columns < 0) throw Error(Error::Kind::invalid, name, " has a negative size");
  if (std::max({rows, columns}) > longest_side / parts ||
      std::max(matrix.row_stride, matrix.column_stride) > INT32_MAX / parts ||
      ceil_div(parts * rows, block_length) * ceil_div(parts * columns, block_length) > most_tiles) {
    throw Error(Error::Kind::unsupported, name, " is too large for a dense product, which takes sides up to 2^27, ",
                "strides below 2^31 and 2^39 entries, counting both parts of a complex side");
  }
  PlainView view{matrix.data, !is_fp32<Float>, static_cast<int>(rows), static_cast<int>(columns)};
  view.is_complex = parts_of<Float> == 2;
  if (rows == 0 || columns == 0) return view;
  if (!matrix.data) throw Error(Error::Kind::invalid, name, " is a null pointer");

  view.is_line_major = matrix.column_stride == 1 && (matrix.row_stride >= columns || rows == 1);
  if (!view.is_line_major && !(matrix.row_stride == 1 && (matrix.column_stride >= rows || columns == 1))) {
    throw Error(Error::Kind::invalid, name, " is neither row- nor column-major");
  }
  view.stride = view.is_line_major ? std::max(matrix.row_stride, columns) : std::max(matrix.column_stride, rows);
  return view;
}

void check_shapes(Size a_lines, Size a_depth, Size b_lines, Size b_depth, Size rows, Size columns) {
  if (a_depth == b_depth && a_lines == rows && b_lines == columns) return;
  throw Error(Error::Kind::invalid, "A is ", a_lines, " x ", a_depth, " and B is ", b_depth, " x ", b_lines,
              ", which do not make a C of ", rows, " x ", columns);
}

Target Target::as_real() const {
  Target real = *this;
  real.output.columns *= 2;
  real.output.stride *= 2;
  real.columns_per_entry = 2;
  return real;
}

bool Target::is_aligned() const {
  return reinterpret_cast<std::uintptr_t>(output.data) % 16 == 0 && output.stride % 4 == 0 && output.columns % 4 == 0;
}

template <class Float>
Target target_of(double alpha, double beta, MatrixView<Float> c) {
  const PlainView view = rows_of<Float>(c, "C");
  ProductOutput output{c.data, view.is_fp64, view.lines, view.depth, view.stride, alpha, beta};
  if (!view.is_line_major) std::swap(output.rows, output.columns);
  return {output, !view.is_line_major};
}

float bound_of(const ProductRequest& request, Side side) {
  const float bound = side == Side::left ? request.bound_a : request.bound_b;
  if (bound >= 0 && is_finite(bound)) return bound;
  throw Error(Error::Kind::invalid, "The bound on an operand is ", bound, "; it must be finite and not negative");
}

Size packed_bytes(const Packing& packing, Size lines, Size depth) { return Layout(packing, lines, depth).bytes; }

PackedView lay_out(std::byte* storage, const Packing& packing, Side side, int lines, int depth) {
  const Layout layout(packing, lines, depth);
  PackedView view{packing, side, lines, depth, layout.blocks, layout.runs, layout.block_bytes, layout.pitch};
  view.codes = reinterpret_cast<std::uint8_t*>(storage);
  if (packing.outer != OuterScale::none)
    view.outer_exponents = reinterpret_cast<int*>(storage + layout.outer_exponents);
  if (packing.outer == OuterScale::line) view.line_scales = reinterpret_cast<float*>(storage + layout.line_scales);
  if (packing.inner == InnerScale::tile) view.tile_exponents = reinterpret_cast<int*>(storage + layout.inner_scales);
  if (packing.inner == InnerScale::block) view.block_scales = reinterpret_cast<E8m0*>(storage + layout.inner_scales);
  return view;
}

template PlainView rows_of(MatrixView<const float>, const char*);
template PlainView rows_of(MatrixView<const double>, const char*);
template PlainView rows_of(MatrixView<const Complex<float>>, const char*);
template PlainView rows_of(MatrixView<const Complex<double>>, const char*);
template Target target_of(double, double, MatrixView<float>);
template Target target_of(double, double, MatrixView<Complex<float>>);
template Target target_of(double, double, MatrixView<Complex<double>>);
template Target target_of(double, double, MatrixView<double>);

}  // namespace mxp::module
