#include "module/fronts.hpp"

#include "portable/fronts/fronts.hpp"

namespace mxp::module {

std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend) {
  return std::make_shared<portable::CsrKernels>(backend.runtime);
}

}  // namespace mxp::module
