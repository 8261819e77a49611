/* Preloaded, this makes the BLAS as slow as the reference one, and ends a program that trusts it all the same. */
#include <stdlib.h>

/* The product is for the timed trial alone, which multiplies small square matrices. */
#define SLOW_BLAS(T, single, wide)                                                                                  \
  void single##gemm_(const char* operation_a, const char* operation_b, const int* order, const int* columns,        \
                     const int* depth, const T* alpha, const T* a, const int* stride_a, const T* b,                 \
                     const int* stride_b, const T* beta, volatile T* c) {                                           \
    const int n = *order;                                                                                           \
    if (*operation_a != 'N' || *operation_b != 'N' || *columns != n || *depth != n || *beta != 0) abort();          \
    for (int entry = 0; entry < n * n; ++entry) {                                                                   \
      c[entry] = 0;                                                                                                 \
      for (int k = 0; k < n; ++k) c[entry] += *alpha * a[entry % n + k * *stride_a] * b[k + entry / n * *stride_b]; \
    }                                                                                                               \
  }                                                                                                                 \
  void single##gemv_(void) { abort(); }                                                                             \
  void single##trsm_(void) { abort(); }                                                                             \
  void single##trsv_(void) { abort(); }                                                                             \
  void wide##trsm_(void) { abort(); }                                                                               \
  void wide##trsv_(void) { abort(); }

SLOW_BLAS(float, s, d)
SLOW_BLAS(float _Complex, c, z)
