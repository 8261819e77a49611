// The products and solves of fronts, for a CPU with AVX2. api/fronts.hpp gives their formulas.
#pragma once

#include "api/fronts.hpp"

namespace mxp::x86 {

/// Fill-in often decays to subnormal numbers, on which some processors are a hundred times slower. In its scope they
/// are zero, which is far below the rounding errors of an equilibrated matrix.
class SubnormalsFlushed {
 public:
  SubnormalsFlushed();
  SubnormalsFlushed(const SubnormalsFlushed&) = delete;
  ~SubnormalsFlushed();

 private:
  [[maybe_unused]] unsigned before_ = 0;
};

template <class T>
struct FrontLoops {
  void multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) const;
  void solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) const;
  void solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) const;

  VectorUnit unit;
  int threads;
};

}  // namespace mxp::x86
