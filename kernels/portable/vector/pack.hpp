// The piece of a vector that one thread holds in registers.
#pragma once

#include "portable/execution.hpp"

namespace mxp::portable {

/// The entries that a thread takes at once: one 16-byte load on a GPU, and a cache line on a CPU.
template <class T>
struct alignas(16) Pack {
  static constexpr int lanes = (on_gpu ? 16 : 64) / sizeof(T);
  T at[lanes];
};

/// y + a x.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T> plus(Pack<T> y, double a, const Pack<T>& x) {
  for (int l = 0; l < Pack<T>::lanes; ++l) y.at[l] += static_cast<T>(a) * x.at[l];
  return y;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T> times(Pack<T> x, const Pack<T>& y) {
  for (int l = 0; l < Pack<T>::lanes; ++l) x.at[l] *= y.at[l];
  return x;
}

/// Sums in halves, which a compiler may vectorise.
template <class T, int width = Pack<T>::lanes>
KOKKOS_FORCEINLINE_FUNCTION double sum_of(Pack<T> x) {
  if constexpr (width == 1) {
    return x.at[0];
  } else {
    for (int l = 0; l < width / 2; ++l) x.at[l] += x.at[l + width / 2];
    return sum_of<T, width / 2>(x);
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION double dot(const Pack<T>& x, const Pack<T>& y) {
  return sum_of(times(x, y));
}

/// One pack's place in the vectors. Past their end it reads zeros and writes nothing.
template <class T, bool is_whole>
struct Window {
  Size first;
  int count;

  KOKKOS_FORCEINLINE_FUNCTION Pack<T> load(const void* vector, Size offset = 0) const {
    const T* from = static_cast<const T*>(vector) + offset + first;
    Pack<T> pack;
    if constexpr (is_whole) {
      pack = *reinterpret_cast<const Pack<T>*>(from);
    } else {
      for (int l = 0; l < Pack<T>::lanes; ++l) pack.at[l] = l < count ? from[l] : 0;
    }
    return pack;
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(void* vector, const Pack<T>& pack, Size offset = 0) const {
    T* to = static_cast<T*>(vector) + offset + first;
    if constexpr (is_whole) {
      *reinterpret_cast<Pack<T>*>(to) = pack;
    } else {
      for (int l = 0; l < Pack<T>::lanes; ++l) {
        if (l < count) to[l] = pack.at[l];
      }
    }
  }
};

}  // namespace mxp::portable
