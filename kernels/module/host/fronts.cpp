#include "module/fronts.hpp"

#include "dispatch/kernel_choice.hpp"
#include "portable/fronts/fronts.hpp"
#include "x86/fronts/fronts.hpp"

namespace mxp::module {
namespace {

/// Assembly is bound by its indexed loads, so only the arithmetic gains from wider vectors.
template <class T>
class VectorizedFronts final : public portable::BatchedFronts<T> {
 public:
  explicit VectorizedFronts(const Device& device)
      : portable::BatchedFronts<T>({}), loops_{device.vector_unit, device.threads} {}

  void invert_blocks(const Fronts<T>& all, const FrontBatch& batch, int first, const StaticPivoting& rule,
                     PivotReport* report) override {
    const x86::SubnormalsFlushed flushed;
    portable::BatchedFronts<T>::invert_blocks(all, batch, first, rule, report);
  }
  void multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) override {
    loops_.multiply(all, batch, step, limit);
  }
  void solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override {
    loops_.solve_forward(all, batch, transposed);
  }
  void solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) override {
    loops_.solve_backward(all, batch, transposed);
  }

  KernelFamily family() const override {
    return loops_.unit == VectorUnit::avx512 ? KernelFamily::avx512 : KernelFamily::avx2;
  }

 private:
  x86::FrontLoops<T> loops_;
};

class HostFronts final : public portable::CsrKernels {
 public:
  explicit HostFronts(const Backend& backend) : CsrKernels(backend.runtime), backend_(backend) {}

  void make(std::unique_ptr<FrontOperations<float>>& operations) override { make_for(operations); }
  void make(std::unique_ptr<FrontOperations<double>>& operations) override { make_for(operations); }

 private:
  template <class T>
  void make_for(std::unique_ptr<FrontOperations<T>>& operations) {
    const char* obstacle = backend_.device.vector_unit == VectorUnit::none ? "the processor lacks AVX2" : nullptr;
    if (!dispatch::choose_kernels(backend_.settings, "a sparse factorization", obstacle).specialized) {
      return CsrKernels::make(operations);
    }
    operations = std::make_unique<VectorizedFronts<T>>(backend_.device);
  }

  const Backend& backend_;
};

}  // namespace

std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend) { return std::make_shared<HostFronts>(backend); }

}  // namespace mxp::module
