// The Fortran BLAS that the application has loaded.
#pragma once

#include "api/backend.hpp"
#include "api/error.hpp"
#include "formats/scalar.hpp"

namespace mxp::x86 {

/// The routines for one real or complex type. One that the library lacks is null.
template <class T>
struct Blas {
  using Text = const char*;
  using Int = const int*;
  using Length = std::size_t;  ///< of each text, which Fortran passes last

  explicit Blas(BlasLookup find) {
    const char* const letter = parts_of<T> == 1 ? (is_fp32<T> ? "s" : "d") : (is_fp32<T> ? "c" : "z");
    const auto bind = [&]<class Function>(Function& function, const char* operation) {
      if (find) function = reinterpret_cast<Function>(find(text(letter, operation).c_str()));
    };
    bind(gemm, "gemm");
    bind(gemv, "gemv");
    bind(trsm, "trsm");
    bind(trsv, "trsv");
  }

  bool is_complete() const { return gemm && gemv && trsm && trsv; }

  void (*gemm)(Text, Text, Int, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*, Int, Length,
               Length) = nullptr;
  void (*gemv)(Text, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*, Int, Length) = nullptr;
  void (*trsm)(Text, Text, Text, Text, Int, Int, const T*, const T*, Int, T*, Int, Length, Length, Length,
               Length) = nullptr;
  void (*trsv)(Text, Text, Text, Int, const T*, Int, T*, Int, Length, Length, Length) = nullptr;
};

/// Whether all of them are there. A program that links a static BLAS holds only the routines that it calls.
inline bool has_blas(BlasLookup find) { return Blas<Scalar32>(find).is_complete() && Blas<Scalar>(find).is_complete(); }

/// Whether they are, and a short trial shows them to be worth calling instead of the plugin's own loops on so many
/// threads.
bool has_fast_blas(BlasLookup find, VectorUnit unit, int threads);

}  // namespace mxp::x86
