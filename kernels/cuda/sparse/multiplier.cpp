#include "cuda/sparse/multiplier.hpp"

#include <algorithm>
#include <vector>

#include "api/buffer.hpp"
#include "cuda/check.hpp"
#include "cuda/sparse/textures.hpp"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

using namespace sliced;

/// Times the work that is queued between its calls of mark().
class Laps {
 public:
  explicit Laps(Stream stream) : stream_(native(stream)) {}
  Laps(const Laps&) = delete;
  ~Laps() {
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }

  void mark() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "creating an event");
    events_.push_back(event);
    check(cudaEventRecord(event, stream_), "timing the fetch paths");
  }
  float milliseconds(std::size_t lap) const {
    float time = 0;
    check(cudaEventSynchronize(events_[lap + 1]), "timing the fetch paths");
    check(cudaEventElapsedTime(&time, events_[lap], events_[lap + 1]), "timing the fetch paths");
    return time;
  }

 private:
  cudaStream_t stream_;
  std::vector<cudaEvent_t> events_;
};

class CudaMultiplier final : public Multiplier {
 public:
  CudaMultiplier(Runtime& runtime, const Device& device, const Shape& shape, const FetchChoice& fetch)
      : runtime_(runtime), shape_(shape), fetch_(fetch), textures_(runtime, device, shape.layout.columns, shape.work) {
    // One large block on each multiprocessor shares the most of the vector, but would leave some idle on a small
    // matrix.
    const int resident = kernels(Fetch::readonly, true).resident_warps;
    warps_ = shape.census.filled >= 4 * resident * device.multiprocessors ? resident : 8;
    most_blocks_ = device.multiprocessors * (resident / warps_);
    // An odd number, so that a block does not meet the same part of every sorted window.
    if (shape.census.sorted > 0 && warps_ * lanes < window) most_blocks_ -= 1 - most_blocks_ % 2;
    scratch_ = Buffer<Scalar>(runtime, most_blocks_ + 1, "partial dot products");
    scratch_.zero();
  }

  void multiply(const Product& product) override {
    if (fetch_.path != Fetch::automatic) return launch(fetch_.path, product);
    launch(Fetch::readonly, product);
    fetch_.path = fastest_path(product);
    is_timed_ = true;
  }

  SparseKernelChoice choice() const override { return {KernelFamily::cuda, fetch_.path, fetch_.reason, is_timed_}; }

 private:
  SparseKernelSet kernels(Fetch path, bool visits_all) const {
    const Census& census = shape_.census;
    const bool is_regular = visits_all && census.sorted + census.with_gaps + census.with_columns == 0 &&
                            census.long_rows == 0 && census.filled == shape_.layout.slice_count;
    const auto select = path == Fetch::plain      ? sparse_kernels<Fetch::plain>
                        : path == Fetch::readonly ? sparse_kernels<Fetch::readonly>
                                                  : sparse_kernels<Fetch::texture>;
    return select(shape_.storage, shape_.work, is_regular);
  }

  void launch(Fetch path, const Product& product) {
    const Layout& layout = product.layout;
    SparseLaunch arguments{product, {product.vectors.x}, DotScratch::in(scratch_.data())};
    if (path == Fetch::texture) arguments.source = textures_.over(product.vectors.x);
    const auto start = [&](void (*kernel)(SparseLaunch), int blocks, int warps) {
      void* address = &arguments;
      check(cudaLaunchKernel(reinterpret_cast<void*>(kernel), blocks, warps * lanes, &address, 0,
                             native(runtime_.stream())),
            "a sparse product");
    };

    const SparseKernelSet set = kernels(path, !product.chosen);
    if (layout.piece_count > 0) start(set.sum_pieces, ceil_div(layout.piece_count, pieces_per_block), pieces_per_block);
    const int wanted = std::max(ceil_div(product.visits, warps_), ceil_div(layout.long_row_count, warps_ * lanes));
    if (wanted > 0 || product.vectors.dot) start(set.multiply_rows, std::clamp(wanted, 1, most_blocks_), warps_);
  }

  /// Repeats the product once on each path. The paths give the same bits, so neither that nor the choice changes a
  /// result; a product in place is repeated without output.
  Fetch fastest_path(Product product) {
    std::vector<Fetch> paths{Fetch::readonly, Fetch::plain};
    if (fetch_.texture_fits) paths.push_back(Fetch::texture);
    if (product.vectors.may_read_y()) product.vectors = Operands({.x = product.vectors.x});

    // A first launch loads the kernel's code, so each path starts with a single block's work.
    Product sample = product;
    sample.vectors = Operands({.x = product.vectors.x});
    sample.visits = std::min(product.visits, warps_);
    sample.layout.piece_count = std::min(product.layout.piece_count, 1);
    sample.layout.long_row_count = 0;
    for (const Fetch path : paths) launch(path, sample);

    Laps laps(runtime_.stream());
    laps.mark();
    for (const Fetch path : paths) {
      launch(path, product);
      laps.mark();
    }
    constexpr float beyond_noise = 0.97F;
    std::size_t best = 0;
    for (std::size_t i = 1; i < paths.size(); ++i) {
      if (laps.milliseconds(i) < beyond_noise * laps.milliseconds(best)) best = i;
    }
    return paths[best];
  }

  Runtime& runtime_;
  Shape shape_;
  FetchChoice fetch_;
  bool is_timed_ = false;
  Textures textures_;
  int warps_ = 0;  ///< of a block
  int most_blocks_ = 0;
  Buffer<Scalar> scratch_;
};

}  // namespace

std::unique_ptr<Multiplier> make_multiplier(Runtime& runtime, const Device& device, const Shape& shape,
                                            const FetchChoice& fetch) {
  return std::make_unique<CudaMultiplier>(runtime, device, shape, fetch);
}

}  // namespace mxp::cuda
