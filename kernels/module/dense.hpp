// Binds the dense guard's decision to code.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "dispatch/dense.hpp"
#include "portable/dense/dense.hpp"

namespace mxp::module {

/// Runs the portable kernels. A module overrides what it specializes.
class PortableDense : public DenseKernels {
 public:
  explicit PortableDense(const Backend& backend) : backend_(backend) {}

  void survey_rows(MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) override {
    portable::survey_rows(backend_.runtime, a, first_row, survey);
  }
  void multiply(MatrixView<const Scalar> a, const DenseProduct& product) override {
    portable::multiply_dense(backend_.runtime, a, product);
  }
  void column_norms(MatrixView<const Scalar> block, MatrixView<const Scalar> weights, double* norms) override {
    portable::column_norms(backend_.runtime, block, weights, norms);
  }
  void find_norms(MatrixView<const Scalar32> block, BlockNorms* norms) override {
    portable::find_norms(backend_.runtime, block, norms);
  }
  void invert_diagonal_blocks(const Triangle<Scalar32>& t, Size width, Scalar32* inverses) override {
    portable::invert_diagonal_blocks(backend_.runtime.stream(), t, width, inverses);
  }
  void factor_and_invert(const UnpivotedBlock& block) override {
    portable::factor_and_invert(backend_.runtime.stream(), block);
  }

 protected:
  const Backend& backend() const { return backend_; }
  dispatch::KernelChoice choose(Size order, Format work = Format::fp32) const {
    return dispatch::choose_block_operations(backend_.device, backend_.settings, order, work);
  }

  /// Takes the block operations from specialized(reason), if the guard chooses those.
  template <class T, class Specialized>
  void make_with(Size order, WorkingKernels<T>& kernels, const Specialized& specialized) const {
    const dispatch::KernelChoice choice = choose(order, format_of<T>);
    const Stream stream = backend_.runtime.stream();
    kernels.conversions = portable::make_conversions<T>(stream);
    kernels.blocks =
        choice.specialized ? specialized(choice.reason) : portable::make_block_operations<T>(stream, choice.reason);
  }

 private:
  const Backend& backend_;
};

/// Defined in the module's own folder.
std::shared_ptr<DenseKernels> bind_dense(const Backend& backend);

}  // namespace mxp::module
