// The plugin's own matrix product for a CPU. It serves where the BLAS is slow or missing, and for the fronts of sparse
// factorizations, which are small, triangular or signed.
#pragma once

#include "api/products.hpp"

namespace mxp::x86 {

/// c = beta c + alpha a diag(weights) b. c may be a if that has at most 256 columns and both are column-major.
template <class T>
struct Product {
  T alpha;
  MatrixView<const T> a;
  MatrixView<const T> b;
  T beta;  ///< 0 leaves c unread
  MatrixView<T> c;
  const T* weights = nullptr;  ///< null for ones
  bool lower_only = false;     ///< entries above the diagonal of a column-major c may be left out
};

/// For operands that are not empty, and any vector unit.
template <class T>
void multiply(VectorUnit unit, int threads, const Product<T>& product);

}  // namespace mxp::x86
