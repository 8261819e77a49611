// Halos through PetscSF.
#pragma once

#include <memory>
#include <span>

#include "api/backend.hpp"
#include "bridge/versions.hpp"
#include "parallel/halo.hpp"

namespace mxp::bridge {

/// The exchange of the matrix's columns that have these global numbers. Collective, and null on one rank.
std::shared_ptr<Halo> make_halo(Backend& backend, Mat matrix, std::span<const PetscInt> ghost_columns);

}  // namespace mxp::bridge
