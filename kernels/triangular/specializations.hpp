// The steps of an incomplete factorization that a device may do better than the portable kernels.
#pragma once

#include <functional>

#include "triangular/elimination.hpp"
#include "triangular/rounding.hpp"

namespace mxp::triangular {

/// An empty function leaves its step to the portable kernel.
struct Specializations {
  KernelFamily family = KernelFamily::portable;
  /// Returns the first node with a refused pivot, or -1.
  std::function<Index(const Elimination&)> eliminate;
  std::function<Growth(const Rounding&)> round;
  std::function<void(const Solve&)> solve;
};

}  // namespace mxp::triangular
