// The Fortran BLAS that the application has loaded.
#pragma once

#include "api/backend.hpp"
#include "api/error.hpp"
#include "formats/scalar.hpp"

namespace mxp::x86 {

/// The routines for float or double. One that the library lacks is null.
template <class T>
struct Blas {
  using Text = const char*;
  using Int = const int*;
  using Length = std::size_t;  ///< of each text, which Fortran passes last

  explicit Blas(BlasLookup find) {
    const auto bind = [&]<class Function>(Function& function, const char* operation) {
      if (find) function = reinterpret_cast<Function>(find(text(is_fp32<T> ? "s" : "d", operation).c_str()));
    };
    bind(gemm, "gemm");
    bind(gemv, "gemv");
    bind(trsm, "trsm");
    bind(trsv, "trsv");
  }

  void (*gemm)(Text, Text, Int, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*, Int, Length,
               Length) = nullptr;
  void (*gemv)(Text, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*, Int, Length) = nullptr;
  void (*trsm)(Text, Text, Text, Text, Int, Int, const T*, const T*, Int, T*, Int, Length, Length, Length,
               Length) = nullptr;
  void (*trsv)(Text, Text, Text, Int, const T*, Int, T*, Int, Length, Length, Length) = nullptr;
};

/// Whether all of them are there. A program that links a static BLAS holds only the routines that it calls.
inline bool has_blas(BlasLookup find) {
  const auto is_complete = [](const auto& blas) { return blas.gemm && blas.gemv && blas.trsm && blas.trsv; };
  return is_complete(Blas<float>(find)) && is_complete(Blas<double>(find));
}

/// Whether they are, and a short trial shows them to be worth calling instead of the plugin's own loops on so many
/// threads.
bool has_fast_blas(BlasLookup find, VectorUnit unit, int threads);

}  // namespace mxp::x86
