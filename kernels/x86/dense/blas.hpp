// The Fortran BLAS routines that the dense kernels call, on views.
#pragma once

#include <algorithm>

#include "api/backend.hpp"
#include "api/dense.hpp"
#include "api/error.hpp"

namespace mxp::x86 {

template <class T>
class DenseBlas {
 public:
  explicit DenseBlas(BlasLookup find) {
    bind(find, "gemv", gemv_);
    bind(find, "trsv", trsv_);
    bind(find, "trsm", trsm_);
  }

  /// y = beta y + alpha a x.
  void multiply(T alpha, MatrixView<const T> a, const T* x, T beta, T* y) const {
    const Stored stored(a);
    gemv_(stored.operation(), &stored.rows, &stored.columns, &alpha, a.data, &stored.stride, x, &one, &beta, y, &one,
          1);
  }

  /// x = t^-1 x.
  void solve(const Triangle<T>& t, T* x) const {
    const Stored stored(t.entries);
    trsv_(stored.side_of(t), stored.operation(), t.unit_diagonal ? "U" : "N", &stored.rows, t.entries.data,
          &stored.stride, x, &one, 1, 1, 1);
  }

  /// b = t^-1 b.
  void solve(const Triangle<T>& t, MatrixView<T> b) const {
    const Stored target(b);
    const Triangle<T> used = target.is_transposed ? t.transposed() : t;
    const Stored stored(used.entries);
    const T alpha = 1;
    trsm_(target.is_transposed ? "R" : "L", stored.side_of(used), stored.operation(), t.unit_diagonal ? "U" : "N",
          &target.rows, &target.columns, &alpha, t.entries.data, &stored.stride, b.data, &target.stride, 1, 1, 1, 1);
  }

 private:
  /// A view as Fortran sees its memory.
  struct Stored {
    explicit Stored(MatrixView<const T> view)
        : is_transposed(view.row_stride != 1),
          rows(static_cast<int>(is_transposed ? view.columns : view.rows)),
          columns(static_cast<int>(is_transposed ? view.rows : view.columns)),
          stride(std::max(rows, static_cast<int>(is_transposed ? view.row_stride : view.column_stride))) {}

    const char* operation() const { return is_transposed ? "T" : "N"; }
    const char* side_of(const Triangle<T>& t) const { return t.lower != is_transposed ? "L" : "U"; }

    bool is_transposed;
    int rows;
    int columns;
    int stride;
  };

  template <class Function>
  static void bind(BlasLookup find, const char* operation, Function& function) {
    const std::string name = text(sizeof(T) == sizeof(float) ? "s" : "d", operation);
    function = reinterpret_cast<Function>(find(name.c_str()));
    if (!function) throw Error(Error::Kind::library, "The BLAS that is loaded lacks ", name);
  }

  using Text = const char*;
  using Int = const int*;
  using Length = std::size_t;  ///< of each text, which Fortran passes last
  static constexpr int one = 1;

  void (*gemv_)(Text, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*, Int, Length);
  void (*trsv_)(Text, Text, Text, Int, const T*, Int, T*, Int, Length, Length, Length);
  void (*trsm_)(Text, Text, Text, Text, Int, Int, const T*, const T*, Int, T*, Int, Length, Length, Length, Length);
};

}  // namespace mxp::x86
