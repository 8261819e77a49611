// The reductions that solvers need, without MPI's headers.
#pragma once

#include <functional>
#include <span>

namespace mxp {

/// This base class is the communicator of one rank.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int size() const { return 1; }
  /// In place, on host memory.
  virtual void sum(std::span<double>) {}
  /// A NaN on any rank gives infinity on all.
  virtual void maximum(std::span<double>) {}
  /// Runs work that does not communicate and may throw. If it throws on any rank it does on all, and none waits.
  virtual void together(const std::function<void()>& work) { work(); }

  double sum_of(double value);
  double maximum_of(double value);
  bool any(bool condition) { return maximum_of(condition ? 1 : 0) > 0; }
};

}  // namespace mxp
