// Halos through PetscSF.
#pragma once

#include <memory>
#include <vector>

#include "api/backend.hpp"
#include "bridge/versions.hpp"
#include "parallel/halo.hpp"

namespace mxp::bridge {

/// For a vector of which this rank owns so many entries, and wants the `ghosts`. Collective, and null on one rank.
std::shared_ptr<Halo> make_halo(Backend& backend, MPI_Comm comm, Size owned, std::vector<Size> ghosts);

}  // namespace mxp::bridge
