// Binds the sparse interface to the sliced layout and its kernels.
#pragma once

#include <memory>

#include "api/backend.hpp"

namespace mxp::module {

std::shared_ptr<SparseKernels> make_sparse_kernels(Backend& backend);

}  // namespace mxp::module
