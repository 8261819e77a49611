// What the portable, CUDA and x86 kernels each offer a sliced matrix.
#pragma once

#include "sliced/product.hpp"

namespace mxp::sliced {

/// What a kernel is chosen for.
struct Shape {
  Layout layout;
  Census census;
  Storage storage;
  Format work;
};

/// The product kernel of one matrix, with its scratch memory.
template <class AnyProduct>
class MultiplierOf {
 public:
  virtual ~MultiplierOf() = default;
  virtual void multiply(const AnyProduct& product) = 0;
  virtual SparseKernelChoice choice() const = 0;
};

using Multiplier = MultiplierOf<Product>;

}  // namespace mxp::sliced
