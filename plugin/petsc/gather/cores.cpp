#include "petsc/gather/cores.hpp"

#include <algorithm>
#include <cstdlib>

#include "loader/node.hpp"
#include "petsc/gather/group.hpp"

namespace mxp::petsc {

SharedCores::SharedCores(MPI_Comm comm) {
  sched_getaffinity(0, sizeof set_, &set_);
  if (size_of(comm) == 1) return;
  const SubCommunicator node(comm, 0);
  has_other_nodes_ = size_of(node) < size_of(comm);
  cpu_set_t all{};
  call_mpi(MPI_Allreduce(&set_, &all, sizeof all, MPI_BYTE, MPI_BOR, node));
  // OpenMP would crowd all threads onto the places that it found at its start.
  if (std::getenv("OMP_PROC_BIND") || std::getenv("OMP_PLACES")) return;
  set_ = all;
  ranks_ = size_of(node);
}

int SharedCores::cores() const { return std::clamp(CPU_COUNT(&set_), 1, ranks_ * loader::this_node().cores_a_rank()); }

SharedCores::InUse::InUse(const SharedCores& cores) {
  is_widened_ = cores.ranks_ > 1 && sched_getaffinity(0, sizeof own_, &own_) == 0 && !CPU_EQUAL(&own_, &cores.set_) &&
                sched_setaffinity(0, sizeof cores.set_, &cores.set_) == 0;
}

SharedCores::InUse::~InUse() {
  if (is_widened_) sched_setaffinity(0, sizeof own_, &own_);
}

}  // namespace mxp::petsc
