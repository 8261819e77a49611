#include "module/dense.hpp"

#include "cuda/check.hpp"
#include "cuda/dense/blocks.hpp"
#include "cuda/dense/kernels.hpp"

namespace mxp::module {
namespace {

/// The portable passes over the FP64 matrix reach a GPU's memory speed, so only a pass that reads less can gain.
class CudaDense final : public PortableDense {
 public:
  using PortableDense::PortableDense;

  void multiply(MatrixView<const Scalar> a, const DenseProduct& product) override {
    if (!product.is_hermitian || !choose(a.rows).specialized) return PortableDense::multiply(a, product);
    cuda::multiply_hermitian(backend().runtime, a, product);
  }

  void invert_diagonal_blocks(const Triangle<Scalar32>& t, Size width, Scalar32* inverses) override {
    if (!choose(width).specialized || t.order() % cuda::block_order<Scalar32> != 0)
      return PortableDense::invert_diagonal_blocks(t, width, inverses);
    cuda::invert_diagonal_blocks(cuda::native(backend().runtime.stream()), t, width, inverses);
  }

  void factor_and_invert(const UnpivotedBlock& block) override {
    const bool has_whole_tiles =
        block.entries.rows % cuda::tile_order == 0 && block.inverted_width % cuda::tile_order == 0;
    if (!choose(block.entries.rows).specialized || !has_whole_tiles) return PortableDense::factor_and_invert(block);
    cuda::factor_and_invert(backend().runtime, backend().device.multiprocessors, block);
  }

  void make(Size order, WorkingKernels<Scalar32>& kernels) override { make_for(order, kernels); }
  void make(Size order, WorkingKernels<Scalar>& kernels) override { make_for(order, kernels); }

 private:
  template <class T>
  void make_for(Size order, WorkingKernels<T>& kernels) const {
    make_with(order, kernels, [&](const char* reason) {
      return cuda::make_block_operations<T>(backend().runtime, backend().device, order, reason);
    });
  }
};

}  // namespace

std::shared_ptr<DenseKernels> bind_dense(const Backend& backend) { return std::make_shared<CudaDense>(backend); }

}  // namespace mxp::module
