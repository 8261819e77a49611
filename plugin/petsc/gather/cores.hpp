// The cores that a leader may use while the other ranks of its node wait for it.
#pragma once

#include <sched.h>

#include <algorithm>

#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

class SharedCores {
 public:
  /// Lets the calling thread, and the threads that it starts, run on all of them for its scope.
  class InUse {
   public:
    explicit InUse(const SharedCores& cores);
    InUse(const InUse&) = delete;
    ~InUse();

   private:
    cpu_set_t own_{};
    bool is_widened_ = false;
  };

  /// Those to which the communicator's ranks on this node are bound. Collective.
  explicit SharedCores(MPI_Comm comm);

  /// One for each of those ranks, if there are as many cores.
  int threads() const { return std::min(ranks_, CPU_COUNT(&set_)); }
  /// The ranks' share of the node, however few they are.
  int cores() const;
  bool has_other_nodes() const { return has_other_nodes_; }

 private:
  cpu_set_t set_{};
  int ranks_ = 1;
  bool has_other_nodes_ = false;
};

}  // namespace mxp::petsc
