// Uploads from pageable memory at the speed of the bus.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <functional>
#include <future>
#include <vector>

namespace mxp::cuda {

/// CUDA does not promise that an asynchronous copy has read pageable memory when it returns, so the data goes through
/// pinned chunks of this class's own. One thread fills them several times more slowly than the bus empties them, so
/// large uploads use several threads. Each fills one chunk while its other chunk is in flight.
class Staging {
 public:
  explicit Staging(int cores);

  /// The host memory is free again on return. All uploads must use one stream.
  void upload(void* to, const void* host, std::size_t bytes, cudaStream_t stream);

  static constexpr std::size_t large_chunk = std::size_t{2} << 20;
  using Send = std::function<void(std::size_t piece, std::byte* chunk)>;
  /// Starts threads that call send() for each piece in order, with a large chunk that it fills and sends on the stream.
  /// They must have ended before the next call.
  std::vector<std::future<void>> start_threads(std::size_t pieces, cudaStream_t stream, const Send& send);

 private:
  struct Chunk {
    std::byte* data = nullptr;
    cudaEvent_t sent = nullptr;
  };
  using ChunkPair = std::array<Chunk, 2>;

  static std::vector<ChunkPair> allocate(int pairs, std::size_t chunk_bytes);
  void upload_on_this_thread(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream);

  int cores_;
  ChunkPair own_;           ///< small uploads follow each other in the first, and the two swap when it is full
  std::size_t filled_ = 0;  ///< bytes of the first
  std::vector<ChunkPair> of_threads_;  ///< made at the first large upload, and kept
};

}  // namespace mxp::cuda
