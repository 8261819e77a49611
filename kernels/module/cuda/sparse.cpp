#include "module/sparse.hpp"

#include "cuda/sparse/multiplier.hpp"

namespace mxp::module {

std::unique_ptr<sliced::Multiplier> make_specialized_multiplier(Backend& backend, const sliced::Shape& shape,
                                                                const dispatch::SparsePath& path) {
  return cuda::make_multiplier(backend.runtime, backend.device, shape,
                               {path.fetch, path.fetch_reason, path.texture_fits});
}

std::unique_ptr<diagonals::Multiplier> make_specialized_multiplier(Backend& backend, const diagonals::Shape& shape) {
  return cuda::make_multiplier(backend.runtime, backend.device, shape);
}

}  // namespace mxp::module
