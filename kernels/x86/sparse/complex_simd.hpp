// A register of complex numbers, made of a register of reals in which their parts alternate.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "formats/scalar.hpp"

namespace mxp::x86::sparse {

template <class Simd>
struct ComplexSimd {
  using Vector = typename Simd::Entries;
  using Part = std::remove_cvref_t<decltype(Vector{}[0])>;
  using Order = typename Simd::Order;
  using Mask = typename Simd::Mask;
  static constexpr int width = Simd::width / 2;

  /// Each entry of `to` becomes the parts `first` and `second` of that of `from`, the first of them times `sign`.
  template <int first, int second, class Parts, int... lane>
  static MXP_INLINE void pick(Parts& to, const Parts& from, Part sign, std::integer_sequence<int, lane...>) {
    to = Parts{from[lane / 2 * 2 + (lane % 2 ? second : first)]...} * Parts{(lane % 2 ? 1 : sign)...};
  }
  static constexpr std::make_integer_sequence<int, Simd::width> all_lanes{};

  /// Kernels also read and write it as an array of complex numbers.
  struct __attribute__((may_alias)) Entries {
    Vector parts;

    MXP_INLINE void set(int i, Complex<Part> z) { parts[2 * i] = z.re, parts[2 * i + 1] = z.im; }
    MXP_INLINE void operator+=(const Entries& other) { parts += other.parts; }
    MXP_INLINE void operator*=(Part factor) { parts *= factor; }
    friend MXP_INLINE Entries operator+(const Entries& x, const Entries& y) { return {x.parts + y.parts}; }
    friend MXP_INLINE Entries operator*(Part factor, const Entries& x) { return {factor * x.parts}; }
  };

  /// Sums of products, in FP64.
  struct Totals {
    typename Simd::Totals of_real, of_imaginary;  ///< the two parts of the first factor, times the second

    MXP_INLINE void add_product(const Entries& a, const Entries& b, bool conjugates) {
      using Wide = typename Simd::Totals;
      Vector real, imaginary;
      pick<0, 0>(real, a.parts, 1, all_lanes);
      pick<1, 1>(imaginary, a.parts, 1, all_lanes);
      const Wide wide_b = __builtin_convertvector(b.parts, Wide);
      of_real += __builtin_convertvector(real, Wide) * wide_b;
      of_imaginary += __builtin_convertvector(conjugates ? -imaginary : imaginary, Wide) * wide_b;
    }

    MXP_INLINE Complex<double> operator[](int i) const {
      return {of_real[2 * i] - of_imaginary[2 * i + 1], of_real[2 * i + 1] + of_imaginary[2 * i]};
    }
  };

  MXP_X86_TARGET static MXP_INLINE Mask mask(std::uint32_t bits) {
    bits &= 0xff;  // and then each bit is doubled
    bits = (bits | bits << 4) & 0x0f0f;
    bits = (bits | bits << 2) & 0x3333;
    return Simd::mask(((bits | bits << 1) & 0x5555) * 3);
  }

  MXP_X86_TARGET static MXP_INLINE Entries load(const Complex<Part>* x, Mask lanes) {
    return {Simd::load(parts_at(x), lanes)};
  }

  template <class Stored>
  MXP_X86_TARGET static MXP_INLINE Entries load(const Complex<Stored>* a) {
    return {Simd::load(parts_at(a))};
  }

  MXP_X86_TARGET static MXP_INLINE Order order(const std::int32_t* sources) {
    std::int32_t of_parts[Simd::width];
    for (int i = 0; i < Simd::width; ++i) of_parts[i] = 2 * sources[i / 2] + i % 2;
    return Simd::order(of_parts);
  }

  MXP_X86_TARGET static MXP_INLINE Entries permute(Entries items, Order sources) {
    return {Simd::permute(items.parts, sources)};
  }

  MXP_X86_TARGET static MXP_INLINE Entries conjugate_if(bool conjugates, Entries a) {
    if (!conjugates) return a;
    pick<0, 1>(a.parts, -a.parts, -1, all_lanes);
    return a;
  }

  MXP_X86_TARGET static MXP_INLINE Entries multiply_add(Entries a, Entries x, Entries sum) {
    Vector real, imaginary, i_x;
    pick<0, 0>(real, a.parts, 1, all_lanes);
    pick<1, 1>(imaginary, a.parts, 1, all_lanes);
    pick<1, 0>(i_x, x.parts, -1, all_lanes);
    return {Simd::multiply_add(imaginary, i_x, Simd::multiply_add(real, x.parts, sum.parts))};
  }
};

}  // namespace mxp::x86::sparse
