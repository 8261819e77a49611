// The Kokkos kernels of the sparse product.
#pragma once

#include <memory>

#include "api/runtime.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::portable {

std::unique_ptr<sliced::Multiplier> make_multiplier(Runtime& runtime, const sliced::Shape& shape);

/// The product of |A| and |x|, in FP64 and without a dot product.
void multiply_magnitudes(Stream stream, const sliced::Product& product);

}  // namespace mxp::portable
