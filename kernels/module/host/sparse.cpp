#include "module/sparse.hpp"

#include "portable/lifetime.hpp"
#include "x86/sparse/multiplier.hpp"

namespace mxp::module {

std::unique_ptr<sliced::Multiplier> make_specialized_multiplier(Backend& backend, const sliced::Shape& shape,
                                                                const dispatch::SparsePath&) {
  return x86::make_multiplier(backend.device.vector_unit, shape, portable::on_host_threads);
}

std::unique_ptr<diagonals::Multiplier> make_specialized_multiplier(Backend& backend, const diagonals::Shape& shape) {
  return x86::make_multiplier(backend.device.vector_unit, shape, portable::on_host_threads);
}

}  // namespace mxp::module
