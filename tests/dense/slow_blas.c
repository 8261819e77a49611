/* Preloaded, this makes the BLAS as slow as the reference one, and ends a program that trusts it all the same. */
#include <stdlib.h>

/* For the timed trial alone, which multiplies small square matrices. */
void sgemm_(const char* operation_a, const char* operation_b, const int* order, const int* columns, const int* depth,
            const float* alpha, const float* a, const int* stride_a, const float* b, const int* stride_b,
            const float* beta, volatile float* c) {
  const int n = *order;
  if (*operation_a != 'N' || *operation_b != 'N' || *columns != n || *depth != n || *beta != 0) abort();
  for (int entry = 0; entry < n * n; ++entry) {
    c[entry] = 0;
    for (int k = 0; k < n; ++k) c[entry] += *alpha * a[entry % n + k * *stride_a] * b[k + entry / n * *stride_b];
  }
}

void sgemv_(void) { abort(); }
void strsm_(void) { abort(); }
void strsv_(void) { abort(); }
void dtrsm_(void) { abort(); }
void dtrsv_(void) { abort(); }
