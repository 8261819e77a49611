// What this processor offers.
#pragma once

#include "api/device.hpp"

namespace mxp::x86 {

/// VectorUnit::none on other architectures.
VectorUnit detect_vector_unit();

}  // namespace mxp::x86
