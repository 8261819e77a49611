// The reductions that solvers need, without MPI's headers, and how ranks learn of each other's failures.
//
// Every reduction also carries an error flag. A rank that throws inside one of the checks below joins the others' next
// reduction with that flag set, and they all throw its error. Every solve and set-up runs inside
// check_memory_collectively(). So an allocation that is followed by a reduction needs no check of its own, and one that
// is followed by any other collective step needs check_collectively() or agree().
#pragma once

#include <functional>
#include <span>

namespace mxp {

/// This base class is the communicator of one rank.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int size() const { return 1; }
  virtual int rank() const { return 0; }
  /// In place, on host memory, and in one message if they are few. A NaN on any rank gives a maximum of infinity.
  virtual void reduce(std::span<double> /*sums*/, std::span<double> /*maxima*/) {}
  /// Runs work whose only messages are reductions. If it throws on one rank, it throws on all. Costs a reduction.
  virtual void check_collectively(const std::function<void()>& work) { work(); }
  /// The same without that cost, where the caller's next collective step is a reduction anyway.
  virtual void check_with_next_reduction(const std::function<void()>& work) { work(); }
  /// A check of any collective work, but only for a lack of memory. Other errors leave at once, as PETSc's do.
  virtual void check_memory_collectively(const std::function<void()>& work) { work(); }

  /// A reduction that carries the error flag alone.
  void agree() { reduce({}, {}); }
  void sum(std::span<double> values) { reduce(values, {}); }
  void maximum(std::span<double> values) { reduce({}, values); }
  double sum_of(double value);
  double maximum_of(double value);
  bool any(bool condition) { return maximum_of(condition ? 1 : 0) > 0; }
};

}  // namespace mxp
