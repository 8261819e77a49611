// A device's memory and its stream.
#pragma once

#include <memory>

#include "api/runtime.hpp"

namespace mxp::cuda {

/// Its uploads use at most so many host cores.
std::unique_ptr<Runtime> make_runtime(int ordinal, int cores);

}  // namespace mxp::cuda
