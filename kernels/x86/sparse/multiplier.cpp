#include "x86/sparse/multiplier.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "api/error.hpp"
#include "formats/integers.hpp"
#include "x86/sparse/kernels.hpp"

namespace mxp::x86 {
namespace {

using namespace sliced;

/// Fixed, so that the dot product does not depend on the number of threads.
constexpr int slices_per_task = 128;

SparseKernelSet kernels_for([[maybe_unused]] VectorUnit unit, [[maybe_unused]] Storage storage,
                            [[maybe_unused]] Format work) {
#ifdef __x86_64__
  return (unit == VectorUnit::avx512 ? avx512_sparse_kernels : avx2_sparse_kernels)(storage, work);
#else
  throw Error(Error::Kind::unsupported, "This module has no x86 kernels");
#endif
}

template <class AnyProduct>
class VectorMultiplier final : public MultiplierOf<AnyProduct> {
 public:
  VectorMultiplier(VectorUnit unit, Storage storage, Format work, ForEach for_each)
      : unit_(unit),
        kernels_(kernels_for(unit, storage, work)),
        finish_long_row_(work == Format::fp32 ? finish_long_row<Scalar32> : finish_long_row<Scalar>),
        for_each_(for_each) {}

  void multiply(const AnyProduct& product) override {
    if (product.is_skipped()) return;
    const Scalar dot = run(product);
    if (product.vectors.dot) *product.vectors.dot = dot;
  }

  SparseKernelChoice choice() const override {
    return {unit_ == VectorUnit::avx512 ? KernelFamily::avx512 : KernelFamily::avx2};
  }

 private:
  // Each of these returns the dot product.

  Scalar run(const Product& product) {
    const Layout& layout = product.layout;
    if (layout.piece_count > 0) {
      for_each_(layout.piece_count, [&](int piece) { product.piece_sums[piece] = kernels_.sum_piece(product, piece); });
    }
    Scalar dot = run_tasks(kernels_.multiply_slices, product, product.visits);
    for (int i = 0; i < layout.long_row_count; ++i) finish_long_row_(product, i, dot);
    return dot;
  }

  Scalar run(const diagonals::Product& product) {
    return run_tasks(kernels_.multiply_diagonals, product, ceil_div(product.layout.rows, lanes));
  }

  template <class Arguments>
  Scalar run_tasks(Scalar (*kernel)(const Arguments&, int, int), const Arguments& product, int slices) {
    partial_dots_.resize(ceil_div(slices, slices_per_task));
    for_each_(static_cast<int>(partial_dots_.size()), [&](int task) {
      const int first = task * slices_per_task;
      partial_dots_[task] = kernel(product, first, std::min(first + slices_per_task, slices));
    });
    return std::accumulate(partial_dots_.begin(), partial_dots_.end(), Scalar{0});
  }

  VectorUnit unit_;
  SparseKernelSet kernels_;
  void (*finish_long_row_)(const Product&, int, Scalar&);
  ForEach for_each_;
  std::vector<Scalar> partial_dots_;
};

}  // namespace

std::unique_ptr<Multiplier> make_multiplier(VectorUnit unit, const Shape& shape, ForEach for_each) {
  return std::make_unique<VectorMultiplier<Product>>(unit, shape.storage, shape.work, for_each);
}

std::unique_ptr<diagonals::Multiplier> make_multiplier(VectorUnit unit, const diagonals::Shape& shape,
                                                       ForEach for_each) {
  return std::make_unique<VectorMultiplier<diagonals::Product>>(unit, shape.storage, shape.work, for_each);
}

}  // namespace mxp::x86
