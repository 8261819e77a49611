// Complex numbers for the host and the device, and the functions that let one source serve them and the real ones.
//
// std::complex will not do: it has no device code, holds no low-precision parts, and calls a library for each product.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include "formats/host_device.hpp"

namespace mxp {

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

/// Laid out as std::complex is. Like a real number, it widens implicitly and narrows only by a cast. FP64 pairs have
/// the alignment of their parts, as a user's array may.
template <class Part>
struct alignas(sizeof(Part) < 8 ? 2 * sizeof(Part) : sizeof(Part)) Complex {
  Part re, im;

  Complex() = default;
  MXP_INLINE constexpr Complex(Part real, Part imaginary = Part{}) : re(real), im(imaginary) {}
  template <class Other>
  MXP_INLINE constexpr explicit(sizeof(Other) >= sizeof(Part)) Complex(const Complex<Other>& z)
      : re(static_cast<Part>(z.re)), im(static_cast<Part>(z.im)) {}

  template <class Other>
  MXP_INLINE constexpr Complex& operator+=(const Other& z) {
    return *this = Complex(*this + z);
  }
  template <class Other>
  MXP_INLINE constexpr Complex& operator-=(const Other& z) {
    return *this = Complex(*this - z);
  }
  template <class Other>
  MXP_INLINE constexpr Complex& operator*=(const Other& z) {
    return *this = Complex(*this * z);
  }
  template <class Other>
  MXP_INLINE constexpr Complex& operator/=(const Other& z) {
    return *this = Complex(*this / z);
  }

  friend MXP_INLINE constexpr bool operator==(const Complex& w, const Complex& z) {
    return w.re == z.re && w.im == z.im;
  }
  friend MXP_INLINE constexpr Complex operator-(const Complex& z) { return {-z.re, -z.im}; }
  /// a b + c, in four fused operations.
  friend MXP_INLINE Complex fma(const Complex& a, const Complex& b, const Complex& c) {
    return {std::fma(-a.im, b.im, std::fma(a.re, b.re, c.re)), std::fma(a.im, b.re, std::fma(a.re, b.im, c.im))};
  }
};

template <class T>
struct Parts {
  using Type = T;
  static constexpr int count = 1;
};

template <class Part>
struct Parts<Complex<Part>> {
  using Type = Part;
  static constexpr int count = 2;
};

/// T itself, or the type of its two parts.
template <class T>
using RealOf = typename Parts<std::remove_const_t<T>>::Type;
template <class T>
inline constexpr int parts_of = Parts<std::remove_const_t<T>>::count;

// Operands of two precisions give the wider one.

template <class A, class B>
using Promoted = Complex<decltype(A{} * B{})>;

template <class A, class B>
MXP_INLINE constexpr Promoted<A, B> operator+(const Complex<A>& w, const Complex<B>& z) {
  return {w.re + z.re, w.im + z.im};
}
template <class A, Arithmetic B>
MXP_INLINE constexpr Promoted<A, B> operator+(const Complex<A>& z, B x) {
  return {z.re + x, z.im};
}
template <Arithmetic A, class B>
MXP_INLINE constexpr Promoted<A, B> operator+(A x, const Complex<B>& z) {
  return z + x;
}

template <class A, class B>
MXP_INLINE constexpr Promoted<A, B> operator-(const Complex<A>& w, const Complex<B>& z) {
  return {w.re - z.re, w.im - z.im};
}
template <class A, Arithmetic B>
MXP_INLINE constexpr Promoted<A, B> operator-(const Complex<A>& z, B x) {
  return {z.re - x, z.im};
}
template <Arithmetic A, class B>
MXP_INLINE constexpr Promoted<A, B> operator-(A x, const Complex<B>& z) {
  return {x - z.re, -z.im};
}

template <class A, class B>
MXP_INLINE constexpr Promoted<A, B> operator*(const Complex<A>& w, const Complex<B>& z) {
  return {w.re * z.re - w.im * z.im, w.re * z.im + w.im * z.re};
}
template <class A, Arithmetic B>
MXP_INLINE constexpr Promoted<A, B> operator*(const Complex<A>& z, B x) {
  return {z.re * x, z.im * x};
}
template <Arithmetic A, class B>
MXP_INLINE constexpr Promoted<A, B> operator*(A x, const Complex<B>& z) {
  return z * x;
}

template <class A, Arithmetic B>
MXP_INLINE constexpr Promoted<A, B> operator/(const Complex<A>& z, B x) {
  return {z.re / x, z.im / x};
}

/// By Smith's formula, which squares nothing.
template <class A, class B>
MXP_INLINE Promoted<A, B> operator/(const Complex<A>& w, const Complex<B>& z) {
  if (z.im == 0) return w / z.re;
  if (std::fabs(z.re) >= std::fabs(z.im)) {
    const B ratio = z.im / z.re;
    return w * Complex<B>(1, -ratio) / (z.re + z.im * ratio);
  }
  const B ratio = z.re / z.im;
  return w * Complex<B>(ratio, -1) / (z.re * ratio + z.im);
}
template <Arithmetic A, class B>
MXP_INLINE Promoted<A, B> operator/(A x, const Complex<B>& z) {
  return z.im == 0 ? Promoted<A, B>(x / z.re) : Promoted<A, B>(x) / z;
}

// Each of these takes a real or a complex number.

template <class T>
MXP_INLINE constexpr RealOf<T> real_part(const T& z) {
  if constexpr (parts_of<T> == 2) {
    return z.re;
  } else {
    return z;
  }
}

template <class T>
MXP_INLINE constexpr RealOf<T> imaginary_part(const T& z) {
  if constexpr (parts_of<T> == 2) {
    return z.im;
  } else {
    return 0;
  }
}

/// A real T takes the real part alone.
template <class T>
MXP_INLINE constexpr T from_parts(RealOf<T> real, [[maybe_unused]] RealOf<T> imaginary) {
  if constexpr (parts_of<T> == 2) {
    return {real, imaginary};
  } else {
    return real;
  }
}

template <class T>
MXP_INLINE constexpr T conjugate(const T& z) {
  return from_parts<T>(real_part(z), -imaginary_part(z));
}

template <class T>
MXP_INLINE constexpr T conjugate_if(bool conjugates, const T& z) {
  return conjugates ? conjugate(z) : z;
}

MXP_INLINE float abs(float x) { return std::fabs(x); }
MXP_INLINE double abs(double x) { return std::fabs(x); }

/// |z|^2, which may overflow.
template <class T>
MXP_INLINE constexpr RealOf<T> squared_abs(const T& z) {
  return real_part(conjugate(z) * z);
}

/// |Re z| + |Im z|, by which LAPACK compares pivots.
template <class T>
MXP_INLINE RealOf<T> sum_of_parts(const T& z) {
  return parts_of<T> == 2 ? abs(real_part(z)) + abs(imaginary_part(z)) : abs(real_part(z));
}

/// max(|Re z|, |Im z|), with no promise about NaN. One scale serves both parts, so this is what a format must hold.
template <class T>
MXP_INLINE RealOf<T> largest_part(const T& z) {
  const RealOf<T> x = abs(real_part(z)), y = abs(imaginary_part(z));
  return parts_of<T> == 2 && y > x ? y : x;
}

/// It neither overflows nor underflows on the way. Unlike hypot(), it has no branch.
template <std::floating_point Part>
MXP_INLINE Part abs(const Complex<Part>& z) {
  constexpr Part safe = sizeof(Part) == 4 ? 0x1p50 : 0x1p450, step = sizeof(Part) == 4 ? 0x1p100 : 0x1p600;
  const Part size = largest_part(z);
  const Part scale = size > safe ? 1 / step : size < 1 / safe ? step : 1;
  return std::sqrt(squared_abs(z * scale)) * (size > safe ? step : size < 1 / safe ? 1 / step : 1);
}

/// |z| with the sign of the real part. It orders complex numbers that lie near the real axis as real ones are.
template <class T>
MXP_INLINE RealOf<T> signed_abs(const T& z) {
  return parts_of<T> == 2 ? std::copysign(abs(z), real_part(z)) : real_part(z);
}

/// z / |z|, and 1 or -1 for a zero.
template <class T>
MXP_INLINE T sign_of(const T& z) {
  return imaginary_part(z) == 0 ? T(std::copysign(RealOf<T>{1}, real_part(z))) : z / abs(z);
}

/// A square root, for a number that is not zero. A real one must be positive.
template <class T>
MXP_INLINE T square_root(const T& z) {
  if constexpr (parts_of<T> == 2) {
    const RealOf<T> large = std::sqrt(abs(z) / 2 + abs(z.re) / 2), small = z.im / (2 * large);
    return z.re >= 0 ? T(large, small) : T(small, large);
  } else {
    return std::sqrt(z);
  }
}

/// An array of numbers as that of their parts.
template <class T>
MXP_INLINE auto* parts_at(T* numbers) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const RealOf<T>, RealOf<T>>*>(numbers);
}

}  // namespace mxp
