#include "module/fronts.hpp"

#include "cuda/fronts/kernels.hpp"

namespace mxp::module {
namespace {

template <class T>
class CudaFronts final : public portable::BatchedFronts<T> {
 public:
  explicit CudaFronts(const Backend& backend) : portable::BatchedFronts<T>(backend.runtime.stream()) {}

  /// The rotations of LDL^T pick their columns at run time, which registers do not allow.
  void invert_blocks(const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                     PivotReport* report) override {
    if (all.method == FrontMethod::ldlt)
      return portable::BatchedFronts<T>::invert_blocks(all, batch, first, rule, report);
    cuda::invert_blocks(this->stream_, all, batch, first, rule, report);
  }
  void solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override {
    cuda::solve_fronts(this->stream_, all, batch, transposed, true);
  }
  void solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override {
    cuda::solve_fronts(this->stream_, all, batch, transposed, false);
  }

  KernelFamily family() const override { return KernelFamily::cuda; }
};

}  // namespace

std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend) {
  return std::make_shared<SpecializedFronts<CudaFronts>>(backend, nullptr);
}

}  // namespace mxp::module
