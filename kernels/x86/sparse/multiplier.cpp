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

SparseKernelSet kernels_for([[maybe_unused]] VectorUnit unit, [[maybe_unused]] const Shape& shape) {
#ifdef __x86_64__
  return (unit == VectorUnit::avx512 ? avx512_sparse_kernels : avx2_sparse_kernels)(shape.storage, shape.work);
#else
  throw Error(Error::Kind::unsupported, "This module has no x86 kernels");
#endif
}

class VectorMultiplier final : public Multiplier {
 public:
  VectorMultiplier(VectorUnit unit, const Shape& shape, ForEach for_each)
      : unit_(unit),
        kernels_(kernels_for(unit, shape)),
        finish_long_row_(shape.work == Format::fp32 ? finish_long_row<Scalar32> : finish_long_row<Scalar>),
        for_each_(for_each) {}

  void multiply(const Product& product) override {
    if (product.is_skipped()) return;
    const Layout& layout = product.layout;
    if (layout.piece_count > 0) {
      for_each_(layout.piece_count, [&](int piece) { product.piece_sums[piece] = kernels_.sum_piece(product, piece); });
    }
    partial_dots_.resize(ceil_div(product.visits, slices_per_task));
    for_each_(static_cast<int>(partial_dots_.size()), [&](int task) {
      const int first = task * slices_per_task;
      partial_dots_[task] = kernels_.multiply_slices(product, first, std::min(first + slices_per_task, product.visits));
    });
    Scalar dot = std::accumulate(partial_dots_.begin(), partial_dots_.end(), Scalar{0});
    for (int i = 0; i < layout.long_row_count; ++i) finish_long_row_(product, i, dot);
    if (product.vectors.dot) *product.vectors.dot = dot;
  }

  SparseKernelChoice choice() const override {
    return {unit_ == VectorUnit::avx512 ? KernelFamily::avx512 : KernelFamily::avx2};
  }

 private:
  VectorUnit unit_;
  SparseKernelSet kernels_;
  void (*finish_long_row_)(const Product&, int, Scalar&);
  ForEach for_each_;
  std::vector<Scalar> partial_dots_;
};

}  // namespace

std::unique_ptr<Multiplier> make_multiplier(VectorUnit unit, const Shape& shape, ForEach for_each) {
  return std::make_unique<VectorMultiplier>(unit, shape, for_each);
}

}  // namespace mxp::x86
