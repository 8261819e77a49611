// Binds the sparse interface to the layouts and their kernels.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "diagonals/product.hpp"
#include "dispatch/sparse.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::module {

std::shared_ptr<SparseKernels> make_sparse_kernels(Backend& backend);

/// Defined in the module's own folder.
std::unique_ptr<sliced::Multiplier> make_specialized_multiplier(Backend& backend, const sliced::Shape& shape,
                                                                const dispatch::SparsePath& path);
std::unique_ptr<diagonals::Multiplier> make_specialized_multiplier(Backend& backend, const diagonals::Shape& shape);

}  // namespace mxp::module
