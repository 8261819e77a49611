// Products of a matrix with a vector, as plain loops for vectorized(). They read four lines of the matrix at a time.
#pragma once

#include "api/products.hpp"

namespace mxp::x86 {

/// y += factor a x, for a column-major a.
template <class T>
void add_columns(T factor, MatrixView<const T> a, const T* x, T* __restrict y) {
  const Size stride = a.column_stride;
  Size j = 0;
  for (; j + 4 <= a.columns; j += 4) {
    const T* const c = a.data + j * stride;
    const T x0 = factor * x[j], x1 = factor * x[j + 1], x2 = factor * x[j + 2], x3 = factor * x[j + 3];
#pragma omp simd
    for (Size i = 0; i < a.rows; ++i)
      y[i] += c[i] * x0 + c[stride + i] * x1 + c[2 * stride + i] * x2 + c[3 * stride + i] * x3;
  }
  for (; j < a.columns; ++j) {
    const T weight = factor * x[j];
#pragma omp simd
    for (Size i = 0; i < a.rows; ++i) y[i] += a.data[j * stride + i] * weight;
  }
}

/// y += factor a^T x, for a column-major a.
template <class T>
requires(parts_of<T> == 1) void add_dots(T factor, MatrixView<const T> a, const T* x, T* __restrict y,
                                         bool /*conjugates*/ = false) {
  const Size stride = a.column_stride;
  Size j = 0;
  for (; j + 4 <= a.columns; j += 4) {
    const T* const c = a.data + j * stride;
    T s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
    for (Size i = 0; i < a.rows; ++i) {
      s0 += c[i] * x[i];
      s1 += c[stride + i] * x[i];
      s2 += c[2 * stride + i] * x[i];
      s3 += c[3 * stride + i] * x[i];
    }
    y[j] += factor * s0;
    y[j + 1] += factor * s1;
    y[j + 2] += factor * s2;
    y[j + 3] += factor * s3;
  }
  for (; j < a.columns; ++j) {
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Size i = 0; i < a.rows; ++i) sum += a.data[j * stride + i] * x[i];
    y[j] += factor * sum;
  }
}

/// The same for complex numbers, or with a^H. The four products of their parts are summed apart, as real ones.
template <class T>
requires(parts_of<T> == 2) void add_dots(T factor, MatrixView<const T> a, const T* x, T* __restrict y,
                                         bool conjugates = false) {
  constexpr Size run = 64 / sizeof(T);
  for (Size j = 0; j < a.columns; ++j) {
    const T* const column = a.data + j * a.column_stride;
    RealOf<T> straight[2 * run] = {}, crossed[2 * run] = {};
    Size i = 0;
    for (; i + run <= a.rows; i += run) {
      const RealOf<T>*const c = parts_at(column + i), *const v = parts_at(x + i);
      for (Size r = 0; r < 2 * run; ++r) straight[r] += c[r] * v[r];
      for (Size r = 0; r < 2 * run; r += 2) crossed[r] += c[r] * v[r + 1], crossed[r + 1] += c[r + 1] * v[r];
    }
    const RealOf<T> sign = conjugates ? -1 : 1;
    T sum = 0;
    for (Size r = 0; i > 0 && r < 2 * run; r += 2)
      sum += T(straight[r] - sign * straight[r + 1], crossed[r] + sign * crossed[r + 1]);
    for (; i < a.rows; ++i) sum += T(column[i].re, sign * column[i].im) * x[i];
    y[j] += factor * sum;
  }
}

/// y += factor a x, for either layout.
template <class T>
void add_product(T factor, MatrixView<const T> a, const T* x, T* y) {
  a.row_stride == 1 ? add_columns(factor, a, x, y) : add_dots(factor, a.transposed(), x, y);
}

}  // namespace mxp::x86
