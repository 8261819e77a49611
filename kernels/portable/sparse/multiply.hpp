// The Kokkos kernels of the sparse product.
#pragma once

#include <memory>

#include "api/runtime.hpp"
#include "diagonals/product.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::portable {

std::unique_ptr<sliced::Multiplier> make_multiplier(Runtime& runtime, const sliced::Shape& shape);
std::unique_ptr<diagonals::Multiplier> make_multiplier(Runtime& runtime, const diagonals::Shape& shape);

/// The product of |A| and |x|, in FP64 and without a dot product, for either layout.
template <class AnyProduct>
void multiply_magnitudes(Stream stream, const AnyProduct& product);

}  // namespace mxp::portable
