#include "module/dense.hpp"

#include "x86/dense/dense.hpp"

namespace mxp::module {
namespace {

/// A CPU needs wider vectors than the portable passes over the FP64 matrix use, to reach its memory's speed.
class HostDense final : public PortableDense {
 public:
  using PortableDense::PortableDense;

  void survey_rows(MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) override {
    if (survey.squares || survey.copy.w.data || (survey.asymmetry && a.rows < a.columns) ||
        backend().device.threads > 1 || !choose(a.rows).specialized) {
      return PortableDense::survey_rows(a, first_row, survey);
    }
    x86::survey_rows(backend().device.vector_unit, a, first_row, survey);
  }
  void multiply(MatrixView<const Scalar> a, const DenseProduct& product) override {
    const Device& device = backend().device;
    if (!choose(a.rows).specialized) return PortableDense::multiply(a, product);
    if (product.is_hermitian && device.threads == 1) return x86::multiply_hermitian(device.vector_unit, a, product);
    if (product.magnitudes && a.row_stride == 1 && device.threads == 1)
      return x86::multiply_with_magnitudes(device.vector_unit, a, product);
    if (!product.y || !device.has_blas) return PortableDense::multiply(a, product);
    x86::multiply_dense(backend().find_blas, a, product);
    if (product.magnitudes) PortableDense::multiply(a, {.x = product.x, .magnitudes = product.magnitudes});
  }

  void make(Size order, WorkingKernels<Scalar32>& kernels) override { make_for(order, kernels); }
  void make(Size order, WorkingKernels<Scalar>& kernels) override { make_for(order, kernels); }

 private:
  template <class T>
  void make_for(Size order, WorkingKernels<T>& kernels) const {
    make_with(order, kernels, [&](const char* reason) { return x86::make_block_operations<T>(backend(), reason); });
  }
};

}  // namespace

std::shared_ptr<DenseKernels> bind_dense(const Backend& backend) { return std::make_shared<HostDense>(backend); }

}  // namespace mxp::module
