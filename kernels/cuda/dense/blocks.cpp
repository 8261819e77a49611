#include "cuda/dense/blocks.hpp"

#include <limits>

#include "api/buffer.hpp"
#include "cuda/check.hpp"
#include "cuda/dense/kernels.hpp"

namespace mxp::cuda {
namespace {

/// Lives until the process ends, like the runtime's own.
Stream side_stream() {
  static cudaStream_t stream = nullptr;
  if (!stream) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream};
}

template <class T>
class CudaBlocks final : public BlockOperations<T> {
 public:
  CudaBlocks(Runtime& runtime, const Device& device, Size order, const char* reason)
      : runtime_(runtime),
        stream_(native(runtime.stream())),
        multiprocessors_(device.multiprocessors),
        cluster_blocks_(device.capability >= 90 ? most_cluster_blocks<T>() : 0),
        reason_(reason),
        messages_(runtime, PanelExchange::words + 1, "messages of the panel kernel"),
        posted_(runtime, order + block_order<T> + 4, "scratch of the triangular solves") {
    messages_.zero();
  }

  Size granule() const override { return block_order<T>; }
  Size block_width() const override { return block_order<T>; }
  Size panel_width(Size rows) const override {
    return dispatch::panel_row_bytes(multiprocessors_ - given_away_, rows) / static_cast<Size>(sizeof(T));
  }

  void factor_panel(MatrixView<T> panel, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) override {
    const PanelExchange exchange{messages_.data(), take_tags()};
    const bool speculates = pivoting == Pivoting::speculative && panel.columns >= block_order<T> / 2;
    const PanelTask<T> task{panel, speculates ? speculate(panel, exchange) : Speculation<T>{}, pivots, report};
    if (panel.columns == block_order<T> && runs_on_cluster(panel.rows))
      return factor_panel_on_cluster(stream_, cluster_blocks_, task);
    cuda::factor_panel(stream_, multiprocessors_ - given_away_, task, exchange);
  }
  void interchange(const std::int32_t* pivots, Size width, MatrixView<T> left, MatrixView<T> right) override {
    cuda::interchange(stream_, pivots, static_cast<int>(width), left, right);
  }
  void factor_definite(MatrixView<T> block, PanelReport* report) override {
    cuda::factor_definite(stream_, block, report);
  }
  void solve_block(const Triangle<T>& t, MatrixView<T> b) override { cuda::solve_block(stream_, t, b); }
  void solve_vector(const Triangle<T>& t, T* x, DiagonalInverses<T> inverses) override {
    cuda::solve_vector(stream_, t, inverses, x, posted_.data());
  }

  SideStream split_device(Size rows) override {
    given_away_ = rows > 0 ? dispatch::spare_multiprocessors(multiprocessors_, rows) : 0;
    return {side_stream(), given_away_};
  }
  SideStream idle_beside_panel(Size rows) const override {
    return {side_stream(), runs_on_cluster(rows) ? std::max(multiprocessors_ - cluster_blocks_, 0) : 0};
  }

  KernelFamily family() const override { return KernelFamily::cuda; }
  std::string describe() const override { return text("CUDA, panels in registers (", reason_, ")"); }

 private:
  /// A cluster needs neighbouring multiprocessors, so it would wait for work that the side stream has begun.
  bool runs_on_cluster(Size rows) const {
    return given_away_ == 0 && rows <= cluster_blocks_ * dispatch::most_panel_rows(dispatch::dense_row_bytes);
  }

  std::uint32_t take_tags() {
    if (last_tag_ > std::numeric_limits<std::uint32_t>::max() - block_order<T>) {
      messages_.zero();
      last_tag_ = 0;
    }
    return std::exchange(last_tag_, last_tag_ + block_order<T>) + 1;
  }

  /// Factors the panel without pivoting. The device checks whether pivoting was needed, so the host does not wait.
  Speculation<T> speculate(MatrixView<T> panel, const PanelExchange& exchange) {
    const Size width = panel.columns;
    if (original_.size() < panel.rows * width) original_ = Buffer<T>(runtime_, panel.rows * width, "copy of a panel");
    auto* const refuted = reinterpret_cast<std::uint32_t*>(exchange.data + PanelExchange::words);
    const Speculation<T> speculation{original_.data(), refuted, exchange.first_tag};
    const MatrixView<T> top = panel.block(0, 0, width, width), rest = panel.block(width, 0, panel.rows - width, width);
    factor_top_unpivoted(stream_, top, speculation);
    cuda::solve_block(stream_, Triangle<T>{top, false, false}.transposed(), rest.transposed(), speculation);
    return speculation;
  }

  Runtime& runtime_;
  cudaStream_t stream_;
  int multiprocessors_;
  int cluster_blocks_;
  int given_away_ = 0;
  const char* reason_;
  Buffer<std::uint64_t> messages_;
  Buffer<T> posted_;
  Buffer<T> original_;
  std::uint32_t last_tag_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(Runtime& runtime, const Device& device, Size order,
                                                          const char* reason) {
  return std::make_unique<CudaBlocks<T>>(runtime, device, order, reason);
}

template std::unique_ptr<BlockOperations<Scalar32>> make_block_operations(Runtime&, const Device&, Size, const char*);
template std::unique_ptr<BlockOperations<Scalar>> make_block_operations(Runtime&, const Device&, Size, const char*);

}  // namespace mxp::cuda
