// A thread takes one complex entry. The real matrix has the layout of the complex one, so loads and stores coalesce.
#include "portable/execution.hpp"
#include "portable/products/products.hpp"

namespace mxp::portable {
namespace {

template <class Float>
void embed_as(Stream stream, const PlainView& from, bool conjugates_other, Complex<Float>* to) {
  const Size length = from.is_line_major ? from.depth : from.lines;
  const Float sign = conjugates_other ? -1 : 1;
  Kokkos::parallel_for(
      "mxp::embed", range(stream, Size{from.lines} * from.depth), KOKKOS_LAMBDA(Size item) {
        const Size outer = item / length, inner = item - outer * length;
        const auto z = conjugate_if(from.is_conjugated,
                                    static_cast<const Complex<Float>*>(from.data)[outer * from.stride + inner]);
        Complex<Float>* const pairs = to + 2 * outer * length + inner;
        pairs[0] = {z.re, from.is_line_major ? -sign * z.im : z.im};
        pairs[length] = {from.is_line_major ? z.im : -sign * z.im, sign * z.re};
      });
}

template <class Float>
void separate_as(Stream stream, const PlainView& from, Float* to) {
  const Size length = from.lines;
  Kokkos::parallel_for(
      "mxp::separate_parts", range(stream, length * from.depth), KOKKOS_LAMBDA(Size item) {
        const Size k = item / length, line = item - k * length;
        const auto z = static_cast<const Complex<Float>*>(from.data)[k * from.stride + line];
        to[2 * k * length + line] = z.re;
        to[(2 * k + 1) * length + line] = z.im;
      });
}

}  // namespace

PlainView embed(Stream stream, const PlainView& from, bool conjugates_other, void* to) {
  from.is_fp64 ? embed_as(stream, from, conjugates_other, static_cast<Complex<double>*>(to))
               : embed_as(stream, from, conjugates_other, static_cast<Complex<float>*>(to));
  return {to,
          from.is_fp64,
          2 * from.lines,
          2 * from.depth,
          from.is_line_major,
          2 * Size{from.is_line_major ? from.depth : from.lines}};
}

PlainView separate_parts(Stream stream, const PlainView& from, void* to) {
  from.is_fp64 ? separate_as(stream, from, static_cast<double*>(to))
               : separate_as(stream, from, static_cast<float*>(to));
  return {to, from.is_fp64, from.lines, 2 * from.depth, false, from.lines};
}

}  // namespace mxp::portable
