// The product of a matrix that is stored by diagonals, on NVIDIA GPUs.
//
// The arithmetic is the portable kernel's. Here a thread has several rows in flight where their entries are narrow, and
// the dot product needs no second launch.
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

template <class Precision, int rows_at_once>
__global__ void __launch_bounds__(block_threads)
    multiply_diagonals(const __grid_constant__ diagonals::Product product, DotScratch scratch) {
  using Work = typename Precision::Work;
  if (product.is_skipped()) return;
  constexpr unsigned block_rows = rows_at_once * block_threads;
  const sliced::PlainFetch<Work> fetch{static_cast<const Work*>(product.vectors.x)};
  const unsigned rows = product.layout.rows;
  Scalar dot = 0;
  for (unsigned row = blockIdx.x * block_rows + threadIdx.x; row < rows; row += gridDim.x * block_rows)
    diagonals::multiply_rows<Precision, rows_at_once>(product, row, block_threads, fetch, dot);
  if (product.vectors.dot) sparse::finish_dot(scratch, dot, product.vectors.dot);
}

template <class Precision>
class DiagonalMultiplier final : public diagonals::Multiplier {
  static constexpr int rows_at_once = sizeof(typename Precision::Work) == 4 ? 2 : 1;

 public:
  DiagonalMultiplier(Runtime& runtime, const Device& device, int rows) : runtime_(runtime) {
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, multiply_diagonals<Precision, rows_at_once>,
                                                        block_threads, 0),
          "planning a sparse product");
    blocks_ = std::min(ceil_div(rows, rows_at_once * block_threads), resident * device.multiprocessors);
    scratch_ = Buffer<Scalar>(runtime, blocks_ + 1, "partial dot products");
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
