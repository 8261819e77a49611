// Uploads from pageable memory at the speed of the bus.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <vector>

namespace mxp::cuda {

/// The driver stages a pageable upload with one thread, whose copy is several times slower than the bus. This does it
/// with several: each fills one pinned chunk while its other chunk is in flight.
class Staging {
 public:
  explicit Staging(int cores) : cores_(cores) {}

  /// The host memory is free again on return.
  void upload(void* to, const void* host, std::size_t bytes, cudaStream_t stream);

 private:
  struct Chunk {
    void* data = nullptr;
    cudaEvent_t sent = nullptr;
  };
  using Lane = std::array<Chunk, 2>;

  void open_lanes();

  int cores_;
  std::vector<Lane> lanes_;  ///< made at the first large upload, and kept
};

}  // namespace mxp::cuda
