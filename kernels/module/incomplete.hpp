// Binds the interface of incomplete factors to their layout and its kernels.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "triangular/specializations.hpp"

namespace mxp::module {

std::shared_ptr<IncompleteKernels> make_incomplete_kernels(Backend& backend);

/// Defined in the module's own folder.
triangular::Specializations specialize_incomplete(Backend& backend);

}  // namespace mxp::module
