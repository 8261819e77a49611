// Which ranks form a group.
#pragma once

#include "petsc/gather/group.hpp"

namespace mxp::petsc {

enum class Sharing { gpu, node, communicator };

/// The group of the ranks that share this with the calling one, cut into runs of `most` ranks unless that is 0. Null
/// for Sharing::gpu if any rank has no GPU. No CUDA context is created. The first call is collective, and the
/// communicator keeps its result.
std::shared_ptr<Group> find_group(MPI_Comm comm, Sharing sharing, int most);

}  // namespace mxp::petsc
