// The piece of a vector that one thread holds in registers.
#pragma once

#include <cstring>
#include <utility>

#include "portable/execution.hpp"

namespace mxp::portable {

/// What one instruction works on. A CPU's is spelled out, since g++ vectorises loops over a pack only now and then.
template <class T, int bytes>
struct Register {
#if MXP_ON_GPU
  using Type = T;
#else
  typedef T Type __attribute__((vector_size(bytes), aligned(16), may_alias));
#endif
};

/// The entries that a thread takes at once: one 16-byte load on a GPU, and a cache line on a CPU. T is the type of
/// their parts, which alternate in the lanes if they are complex.
template <class T, int bytes = 16>
struct alignas(16) Pack {
  static constexpr int lanes = (on_gpu ? 16 : 64) / sizeof(T);
  static constexpr int entries = lanes / scalar_parts;
  static constexpr int registers = lanes * sizeof(T) / sizeof(typename Register<T, bytes>::Type);
  typename Register<T, bytes>::Type at[registers];
};

/// In one piece on a GPU. g++ would copy a whole pack in pieces of 16 bytes, through memory.
template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION void copy(Pack<T, bytes>& to, const Pack<T, bytes>& from) {
  if constexpr (on_gpu) {
    to = from;
  } else {
    for (int l = 0; l < Pack<T, bytes>::registers; ++l) to.at[l] = from.at[l];
  }
}

/// y + a x.
template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> plus(Pack<T, bytes> y, double a, const Pack<T, bytes>& x) {
  for (int l = 0; l < Pack<T, bytes>::registers; ++l) y.at[l] += static_cast<T>(a) * x.at[l];
  return y;
}

template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> lanewise_product(Pack<T, bytes> x, const Pack<T, bytes>& y) {
  for (int l = 0; l < Pack<T, bytes>::registers; ++l) x.at[l] *= y.at[l];
  return x;
}

/// Each complex entry becomes of_real times its part `real_from`, and of_imaginary times its part `imaginary_from`.
template <int real_from, int imaginary_from, class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> mix_parts(const Pack<T, bytes>& x, T of_real, T of_imaginary) {
  Pack<T, bytes> y;
#if MXP_ON_GPU
  for (int l = 0; l < Pack<T, bytes>::lanes; l += 2) {
    y.at[l] = of_real * x.at[l + real_from];
    y.at[l + 1] = of_imaginary * x.at[l + imaginary_from];
  }
#else
  [&]<int... lane>(std::integer_sequence<int, lane...>) __attribute__((always_inline)) {
    const typename Register<T, bytes>::Type factors{(lane % 2 ? of_imaginary : of_real)...};
    for (int l = 0; l < Pack<T, bytes>::registers; ++l) {
      y.at[l] = factors *
                typename Register<T, bytes>::Type{x.at[l][lane / 2 * 2 + (lane % 2 ? imaginary_from : real_from)]...};
    }
  }
  (std::make_integer_sequence<int, bytes / sizeof(T)>());
#endif
  return y;
}

template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> times_i(const Pack<T, bytes>& x) {
  return mix_parts<1, 0>(x, T{-1}, T{1});
}

template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> plus(const Pack<T, bytes>& y, Complex<double> a, const Pack<T, bytes>& x) {
  return plus(plus(y, a.re, x), a.im, times_i(x));
}

/// Entry by entry.
template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> times(const Pack<T, bytes>& x, const Pack<T, bytes>& y) {
  if constexpr (has_complex_scalars) {
    return plus(lanewise_product(x, mix_parts<0, 0>(y, T{1}, T{1})), 1.0,
                lanewise_product(times_i(x), mix_parts<1, 1>(y, T{1}, T{1})));
  } else {
    return lanewise_product(x, y);
  }
}

/// Sums in halves.
template <class T, int bytes, int width = Pack<T, bytes>::registers>
KOKKOS_FORCEINLINE_FUNCTION double sum_of(Pack<T, bytes> x) {
  if constexpr (width > 1) {
    for (int l = 0; l < width / 2; ++l) x.at[l] += x.at[l + width / 2];
    return sum_of<T, bytes, width / 2>(x);
  } else if constexpr (on_gpu) {
    return x.at[0];
  } else if constexpr (bytes / sizeof(T) == 2) {
    return x.at[0][0] + x.at[0][1];
  } else if constexpr (bytes / sizeof(T) == 4) {
    return (x.at[0][0] + x.at[0][2]) + (x.at[0][1] + x.at[0][3]);
  } else {
    typename Register<T, 16>::Type halves[2];
    std::memcpy(halves, x.at, sizeof halves);
    const auto half = halves[0] + halves[1];
    return (half[0] + half[2]) + (half[1] + half[3]);
  }
}

/// x^H y, or else x^T y.
template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Scalar dot(const Pack<T, bytes>& x, const Pack<T, bytes>& y,
                                       [[maybe_unused]] bool conjugates = true) {
  if constexpr (has_complex_scalars) {
    const T sign = conjugates ? 1 : -1;
    return from_parts<Scalar>(sum_of(lanewise_product(mix_parts<0, 1>(x, T{1}, sign), y)),
                              sum_of(lanewise_product(mix_parts<1, 0>(x, -sign, T{1}), y)));
  } else {
    return sum_of(lanewise_product(x, y));
  }
}

template <class T, int bytes>
KOKKOS_FORCEINLINE_FUNCTION Real squares(const Pack<T, bytes>& x) {
  return sum_of(lanewise_product(x, x));
}

/// One pack's place in the vectors. Past their end it reads zeros and writes nothing.
template <class T, bool is_whole, int bytes = 16>
struct Window {
  Size first;
  int count;  ///< of entries

  KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> load(const void* vector, Size offset = 0) const {
    const T* from = static_cast<const T*>(vector) + scalar_parts * (offset + first);
    Pack<T, bytes> pack;
    if constexpr (is_whole) {
      // A pass over a basis has more streams than a CPU follows by itself.
      KOKKOS_IF_ON_HOST((__builtin_prefetch(from + 8 * Pack<T>::lanes);))
      copy(pack, *reinterpret_cast<const Pack<T, bytes>*>(from));
    } else if constexpr (on_gpu) {
      for (int l = 0; l < Pack<T>::lanes; ++l) pack.at[l] = l < scalar_parts * count ? from[l] : 0;
    } else {
      pack = {};
      std::memcpy(pack.at, from, count * sizeof(ScalarOf<T>));
    }
    return pack;
  }
  /// x times the entries of a diagonal matrix, which is the identity if it is null.
  KOKKOS_FORCEINLINE_FUNCTION Pack<T, bytes> scaled(const Pack<T, bytes>& x, const void* diagonal) const {
    return diagonal ? times(x, load(diagonal)) : x;
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(void* vector, const Pack<T, bytes>& pack, Size offset = 0) const {
    T* to = static_cast<T*>(vector) + scalar_parts * (offset + first);
    if constexpr (is_whole) {
      copy(*reinterpret_cast<Pack<T, bytes>*>(to), pack);
    } else if constexpr (on_gpu) {
      for (int l = 0; l < Pack<T>::lanes; ++l) {
        if (l < scalar_parts * count) to[l] = pack.at[l];
      }
    } else {
      std::memcpy(to, pack.at, count * sizeof(ScalarOf<T>));
    }
  }
};

}  // namespace mxp::portable
