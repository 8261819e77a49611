// Rounding of counts to whole units.
#pragma once

#include "formats/host_device.hpp"

namespace mxp {

/// How many units cover the size.
template <class Count, class Unit>
MXP_INLINE constexpr auto ceil_div(Count size, Unit unit) {
  return (size + unit - 1) / unit;
}

template <class Count, class Unit>
MXP_INLINE constexpr auto round_up(Count size, Unit unit) {
  return ceil_div(size, unit) * unit;
}

}  // namespace mxp
