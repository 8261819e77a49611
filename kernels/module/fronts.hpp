// Binds the kernels of sparse direct solvers.
#pragma once

#include <memory>

#include "api/backend.hpp"

namespace mxp::module {

/// Defined in the module's own folder.
std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend);

}  // namespace mxp::module
