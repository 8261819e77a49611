// Binds the dense guard's decision to code.
#include "module/dense.hpp"

#include "dispatch/dense.hpp"
#include "portable/dense/dense.hpp"

#ifdef MXP_WITH_CUDA
#include "cuda/dense/blocks.hpp"
#else
#include "x86/dense/dense.hpp"
#endif

namespace mxp::module {
namespace {

/// The portable passes over the FP64 matrix reach a GPU's memory speed. A CPU needs wider vectors for that.
class BoundDense final : public DenseKernels {
 public:
  explicit BoundDense(const Backend& backend) : backend_(backend) {}

  void survey_rows(MatrixView<const double> a, Size first_row, double* survey) override {
#ifndef MXP_WITH_CUDA
    if (backend_.device.threads == 1 && choose(a.rows).specialized)
      return x86::survey_rows(backend_.device.vector_unit, a, first_row, survey);
#endif
    portable::survey_rows(backend_.runtime, a, first_row, survey);
  }
  void multiply(MatrixView<const double> a, const DenseProduct& product) override {
#ifdef MXP_WITH_CUDA
    if (product.is_symmetric && !product.magnitudes && choose(a.rows).specialized) {
      return cuda::multiply_symmetric(backend_.runtime, a, product);
    }
#else
    if (!product.magnitudes && choose(a.rows).specialized) return x86::multiply_dense(backend_.find_blas, a, product);
#endif
    portable::multiply_dense(backend_.runtime, a, product);
  }
  void column_norms(MatrixView<const double> block, const double* scale, double* norms) override {
    portable::column_norms(backend_.runtime, block, scale, norms);
  }

  void make(Size order, WorkingKernels<float>& kernels) override { make_for(order, kernels); }
  void make(Size order, WorkingKernels<double>& kernels) override { make_for(order, kernels); }

 private:
  dispatch::KernelChoice choose(Size order) const {
    return dispatch::choose_block_operations(backend_.device, backend_.settings, order);
  }

  template <class T>
  void make_for(Size order, WorkingKernels<T>& kernels) const {
    const dispatch::KernelChoice choice = choose(order);
    kernels.conversions = portable::make_conversions<T>(backend_.runtime.stream());
    if (!choice.specialized) {
      kernels.blocks = portable::make_block_operations<T>(backend_.runtime.stream(), choice.reason);
      return;
    }
#ifdef MXP_WITH_CUDA
    kernels.blocks = cuda::make_block_operations<T>(backend_.runtime, backend_.device, order, choice.reason);
#else
    kernels.blocks = x86::make_block_operations<T>(backend_, choice.reason);
#endif
  }

  const Backend& backend_;
};

}  // namespace

std::shared_ptr<DenseKernels> bind_dense(const Backend& backend) { return std::make_shared<BoundDense>(backend); }

}  // namespace mxp::module
