// Binds the guards of the dense products to their kernels.
#pragma once

#include <memory>

#include "api/backend.hpp"

namespace mxp::module {

std::shared_ptr<TileProducts> make_products(const Backend& backend);

}  // namespace mxp::module
