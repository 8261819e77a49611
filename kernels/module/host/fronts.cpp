#include "module/fronts.hpp"

#include "x86/fronts/fronts.hpp"

namespace mxp::module {
namespace {

/// Assembly is bound by its indexed loads, so only the arithmetic gains from wider vectors.
template <class T>
class VectorizedFronts final : public portable::BatchedFronts<T> {
 public:
  explicit VectorizedFronts(const Backend& backend)
      : portable::BatchedFronts<T>({}), loops_{backend.device.vector_unit, backend.device.threads} {}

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
  /// The backward solves have left the solution by position too, which saves the way through the fronts.
  void store(const Fronts<T>& all, const std::int32_t*, Size size, Real factor, const Lines& lines,
             Scalar* x) override {
    for (Size i = 0; i < size; ++i) x[i] = factor * all.solved[lines.positions[i]] * lines.scales[i];
  }

  KernelFamily family() const override {
    return loops_.unit == VectorUnit::avx512 ? KernelFamily::avx512 : KernelFamily::avx2;
  }

 private:
  x86::FrontLoops<T> loops_;
};

}  // namespace

std::shared_ptr<FrontKernels> bind_fronts(const Backend& backend) {
  const char* obstacle = backend.device.vector_unit == VectorUnit::none ? "the processor lacks AVX2" : nullptr;
  return std::make_shared<SpecializedFronts<VectorizedFronts>>(backend, obstacle);
}

}  // namespace mxp::module
