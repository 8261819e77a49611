// Binds the kernels of the sparse direct solvers. Each module defines bind_fronts().
#pragma once

#include "api/backend.hpp"
#include "dispatch/kernel_choice.hpp"
#include "portable/fronts/fronts.hpp"

namespace mxp::module {

std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend);

/// Makes Operations<T> from the back end, unless the settings or the obstacle call for the portable ones.
template <template <class> class Operations>
class SpecializedFronts final : public portable::CsrKernels {
 public:
  SpecializedFronts(const Backend& backend, const char* obstacle)
      : CsrKernels(backend.runtime), backend_(backend), obstacle_(obstacle) {}

  void make(std::unique_ptr<FrontOperations<Scalar32>>& operations) override { make_for(operations); }
  void make(std::unique_ptr<FrontOperations<Scalar>>& operations) override { make_for(operations); }

 private:
  template <class T>
  void make_for(std::unique_ptr<FrontOperations<T>>& operations) {
    if (!dispatch::choose_kernels(backend_.settings, "a sparse factorization", obstacle_).specialized) {
      return CsrKernels::make(operations);
    }
    operations = std::make_unique<Operations<T>>(backend_);
  }

  const Backend& backend_;
  const char* obstacle_;
};

}  // namespace mxp::module
