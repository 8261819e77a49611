// Launches the CUDA kernels of the sparse product.
#pragma once

#include <memory>

#include "api/runtime.hpp"
#include "diagonals/product.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::cuda {

struct FetchChoice {
  Fetch path;  ///< automatic to time the paths at the first product
  const char* reason;
  bool texture_fits;
};

std::unique_ptr<sliced::Multiplier> make_multiplier(Runtime& runtime, const Device& device, const sliced::Shape& shape,
                                                    const FetchChoice& fetch);
std::unique_ptr<diagonals::Multiplier> make_multiplier(Runtime& runtime, const Device& device,
                                                       const diagonals::Shape& shape);

}  // namespace mxp::cuda
