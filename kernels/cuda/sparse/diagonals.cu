// The product of a matrix that is stored by diagonals, on NVIDIA GPUs.
//
// The arithmetic is the portable kernel's. Here threads stay resident and have several rows in flight, and the
// dot product needs no second launch.
#include <algorithm>

#include "api/buffer.hpp"
#include "cuda/check.hpp"
#include "cuda/sparse/dot.cuh"
#include "cuda/sparse/multiplier.hpp"
#include "formats/integers.hpp"
#include "sliced/lane_product.hpp"

namespace mxp::cuda {
namespace {

constexpr int block_threads = 256;
constexpr int resident_blocks = 2;

template <class Precision, int rows_at_once>
__global__ void __launch_bounds__(block_threads, resident_blocks)
    multiply_diagonals(const __grid_constant__ diagonals::Product product, DotScratch scratch) {
  using Work = typename Precision::Work;
  const sliced::PlainFetch<Work> fetch{static_cast<const Work*>(product.vectors.x)};
  const unsigned rows = product.layout.rows, stride = gridDim.x * rows_at_once * block_threads;
  unsigned first = (blockIdx.x * block_threads + warp() * warp_size) * rows_at_once + lane();
  diagonals::Masks<rows_at_once> masks(product.layout, 0, first < rows ? first : 0);
  if (product.is_skipped()) return;
  Scalar dot = 0;
  Real squares = 0;
  for (; first < rows; first += stride)
    squares += diagonals::multiply_rows<Precision>(product, first, first + stride < rows ? first + stride : first,
                                                   masks, fetch, dot);
  if (product.vectors.dot)
    sparse::finish_sums<2>(scratch, {dot, squares}, {product.vectors.dot, product.vectors.squares});
}

template <class Precision>
class DiagonalMultiplier final : public diagonals::Multiplier {
  static constexpr int rows_at_once = sizeof(typename Precision::Work) == 4   ? 4
                                      : sizeof(typename Precision::Work) == 8 ? 2
                                                                              : 1;

 public:
  DiagonalMultiplier(Runtime& runtime, const Device& device, int rows) : runtime_(runtime) {
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, multiply_diagonals<Precision, rows_at_once>,
                                                        block_threads, 0),
          "planning a sparse product");
    blocks_ = std::min(ceil_div(rows, rows_at_once * block_threads), resident * device.multiprocessors);
    scratch_ = Buffer<Scalar>(runtime, 2 * blocks_ + 1, "partial dot products");
    scratch_.zero();
  }

  void multiply(const diagonals::Product& product) override {
    multiply_diagonals<Precision, rows_at_once>
        <<<blocks_, block_threads, 0, native(runtime_.stream())>>>(product, DotScratch::in(scratch_.data()));
    check_launch("a sparse product");
  }

  SparseKernelChoice choice() const override { return {KernelFamily::cuda}; }

 private:
  Runtime& runtime_;
  int blocks_ = 0;
  Buffer<Scalar> scratch_;
};

}  // namespace

std::unique_ptr<diagonals::Multiplier> make_multiplier(Runtime& runtime, const Device& device,
                                                       const diagonals::Shape& shape) {
  return sliced::with_wide_precision(
      shape.storage, shape.work, [&](auto precision) -> std::unique_ptr<diagonals::Multiplier> {
        return std::make_unique<DiagonalMultiplier<decltype(precision)>>(runtime, device, shape.layout.rows);
      });
}

}  // namespace mxp::cuda
