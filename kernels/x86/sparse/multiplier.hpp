// Spreads the x86 kernels of the sparse product over the host's threads.
#pragma once

#include <functional>
#include <memory>

#include "diagonals/product.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::x86 {

/// Calls work(i) for each i below count, perhaps in parallel.
using ForEach = void (*)(int count, const std::function<void(int)>& work);

/// For a vector unit other than none, and storage of 16 bits or more.
std::unique_ptr<sliced::Multiplier> make_multiplier(VectorUnit unit, const sliced::Shape& shape, ForEach for_each);
std::unique_ptr<diagonals::Multiplier> make_multiplier(VectorUnit unit, const diagonals::Shape& shape,
                                                       ForEach for_each);

}  // namespace mxp::x86
