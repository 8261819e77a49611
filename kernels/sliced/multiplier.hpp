// What the portable, CUDA and x86 kernels each offer a sliced matrix.
#pragma once

#include <string>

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
class Multiplier {
 public:
  virtual ~Multiplier() = default;
  virtual void multiply(const Product& product) = 0;
  /// The kernel and its fetch path, for a view.
  virtual std::string describe() const = 0;
};

}  // namespace mxp::sliced
