#include "cuda/strided_upload.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <utility>

#include "cuda/check.hpp"

namespace mxp::cuda {
namespace {

class StridedUpload final : public Upload {
 public:
  StridedUpload(Runtime& runtime, Staging& staging, cudaStream_t stream, const std::vector<StridedCopy>& blocks)
      : runtime_(runtime), stream_(stream), unsent_(blocks.size()) {
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      StridedCopy rest = blocks[block];
      for (; rest.runs > 0; ++unsent_[block]) {
        const std::size_t runs = std::min(rest.runs, Staging::large_chunk / rest.run_bytes);
        pieces_.push_back({block, rest});
        pieces_.back().copy.runs = runs;
        rest.to += runs * rest.to_stride, rest.from += runs * rest.from_stride, rest.runs -= runs;
      }
    }
    threads_ = staging.start_threads(pieces_.size(), stream,
                                     [this](std::size_t k, std::byte* chunk) { send(pieces_[k], chunk); });
  }
  StridedUpload(const StridedUpload&) = delete;

  ~StridedUpload() override {
    threads_.clear();
    cudaStreamSynchronize(stream_);
  }

  /// Polls the threads, so that a failed one ends the wait with its error.
  void await(std::size_t block) override {
    while (unsent_[block] > 0) {
      if (threads_.back().wait_for(std::chrono::microseconds(50)) != std::future_status::ready) continue;
      for (std::future<void>& thread : std::exchange(threads_, {})) thread.get();
    }
    runtime_.order({stream_}, runtime_.stream());
  }

 private:
  struct Piece {
    std::size_t block;
    StridedCopy copy;
  };

  void send(const Piece& piece, std::byte* chunk) {
    const auto& [to, to_stride, from, from_stride, bytes, runs] = piece.copy;
    for (std::size_t k = 0; k < runs; ++k) std::memcpy(chunk + k * bytes, from + k * from_stride, bytes);
    check(cudaMemcpy2DAsync(to, to_stride, chunk, bytes, bytes, runs, cudaMemcpyHostToDevice, stream_), "an upload");
    --unsent_[piece.block];
  }

  Runtime& runtime_;
  cudaStream_t stream_;
  std::vector<Piece> pieces_;
  std::vector<std::atomic<std::size_t>> unsent_;  ///< pieces of each block
  std::vector<std::future<void>> threads_;
};

}  // namespace

std::unique_ptr<Upload> start_strided_upload(Runtime& runtime, Staging& staging, cudaStream_t stream,
                                             const std::vector<StridedCopy>& blocks) {
  return std::make_unique<StridedUpload>(runtime, staging, stream, blocks);
}

}  // namespace mxp::cuda
