// Memory that the ranks of a node map together.
#pragma once

#include <cstddef>

#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

/// This is POSIX shared memory with all its pages reserved, in place of MPI_Win_allocate_shared(). That call aborts or
/// ends in SIGBUS when /dev/shm is full, and its window could be freed only by all ranks at once.
class SharedMemory {
 public:
  /// Collective.
  SharedMemory(MPI_Comm comm, std::size_t bytes);
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory() { unmap(); }

  /// Null on all ranks if any could not map it, for lack of room or because it is on another node.
  std::byte* data() const { return data_; }

 private:
  void map(const char* name, bool creates);
  void unmap();

  std::size_t bytes_;
  std::byte* data_ = nullptr;
};

}  // namespace mxp::petsc
