// The plugin's own matrix product for a CPU. It serves where the BLAS is slow or missing, and for the fronts of sparse
// factorizations, which are small, triangular or signed.
#pragma once

#include "api/products.hpp"

namespace mxp::x86 {

/// c = beta c + alpha a diag(weights) b. c may be a if that has at most 128 columns and both are column-major.
template <class T>
struct Product {
  RealOf<T> alpha;
  MatrixView<const T> a;
  MatrixView<const T> b;
  RealOf<T> beta;  ///< 0 leaves c unread
  MatrixView<T> c;
  const T* weights = nullptr;  ///< null for ones
  bool lower_only = false;     ///< entries above the diagonal of a column-major c may be left out
  bool conjugates_a = false;
  bool conjugates_b = false;
};

/// For operands that are not empty, and any vector unit. T is real or complex.
template <class T>
void multiply(VectorUnit unit, int threads, const Product<T>& product);

}  // namespace mxp::x86
