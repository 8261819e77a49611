// Which numbers a factorization may divide by.
#pragma once

#include <cfloat>

#include "formats/host_device.hpp"

namespace mxp {

/// Positive, normal and finite.
MXP_INLINE bool is_usable_pivot(float size) { return size >= FLT_MIN && size <= FLT_MAX; }
MXP_INLINE bool is_usable_pivot(double size) { return size >= DBL_MIN && size <= DBL_MAX; }

}  // namespace mxp
