// This process among the ranks of its node, and its share of the node's cores.
#pragma once

#include <optional>

namespace mxp::loader {

/// From the launcher's environment, since a solver on a part of the ranks cannot ask the others.
struct Node {
  static Node of_this_process();

  std::optional<int> rank;
  int ranks = 1;
  int cores = 1;  ///< of the whole node

  int cores_a_rank() const;
  /// The threads that the variable asks for, or else OMP_NUM_THREADS, or else one. Ranks that share a node get no more
  /// than their share of it.
  int threads(const char* variable = "OMP_NUM_THREADS") const;
};

/// OpenBLAS starts a thread for every core that a rank may run on, so ranks that share a node would crowd each other.
/// This holds it to Node::threads() for its scope.
class BlasThreadLimit {
 public:
  BlasThreadLimit();
  BlasThreadLimit(const BlasThreadLimit&) = delete;
  ~BlasThreadLimit();

 private:
  void (*set_)(int) = nullptr;  ///< null if nothing was changed
  int before_ = 0;
};

}  // namespace mxp::loader
