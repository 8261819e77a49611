// A stable sort of integers in back-end memory.
#pragma once

#include <cstdint>

#include "api/buffer.hpp"

namespace mxp::portable {

/// The places of the keys in ascending order of those. No key exceeds `largest`.
Buffer<std::int32_t> order_of_keys(Runtime& runtime, const Buffer<std::uint32_t>& keys, std::uint32_t largest);

}  // namespace mxp::portable
