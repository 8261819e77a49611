#pragma once

#include <memory>

#include "api/backend.hpp"

namespace mxp::module {

std::shared_ptr<DenseKernels> bind_dense(const Backend& backend);

}  // namespace mxp::module
