#include "cuda/staging.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

#include "cuda/check.hpp"

namespace mxp::cuda {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
constexpr std::size_t smallest_staged = 8 * chunk_bytes;
constexpr int most_lanes = 16;

/// Follows the affinity mask, so that ranks bound to a core do not crowd each other.
int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void Staging::open_lanes() {
  std::vector<Lane> lanes(std::min({usable_cores(), cores_, most_lanes}));
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, 2 * lanes.size() * chunk_bytes), "pinning the upload buffers");
  auto* next = static_cast<std::byte*>(pinned);
  for (Lane& lane : lanes) {
    for (Chunk& chunk : lane) {
      chunk.data = next;
      next += chunk_bytes;
      check(cudaEventCreateWithFlags(&chunk.sent, cudaEventDisableTiming), "creating an event");
    }
  }
  lanes_ = std::move(lanes);
}

void Staging::upload(void* to, const void* host, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  if (bytes < smallest_staged) {
    // The driver has read a pageable source when it returns, but not a pinned one.
    cudaPointerAttributes source{};
    check(cudaPointerGetAttributes(&source, host), "an upload");
    check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, stream), "an upload");
    if (source.type != cudaMemoryTypeUnregistered) check(cudaStreamSynchronize(stream), "an upload");
    return;
  }
  if (lanes_.empty()) open_lanes();

  int device = 0;
  check(cudaGetDevice(&device), "an upload");
  std::atomic<std::size_t> claimed = 0;
  const auto drive = [&](Lane* lane) {
    check(cudaSetDevice(device), "an upload");
    for (std::size_t turn = 0, offset; (offset = claimed.fetch_add(chunk_bytes)) < bytes; ++turn) {
      const Chunk& chunk = (*lane)[turn % 2];
      const std::size_t size = std::min(chunk_bytes, bytes - offset);
      check(cudaEventSynchronize(chunk.sent), "an upload");
      std::memcpy(chunk.data, static_cast<const std::byte*>(host) + offset, size);
      check(cudaMemcpyAsync(static_cast<std::byte*>(to) + offset, chunk.data, size, cudaMemcpyHostToDevice, stream),
            "an upload");
      check(cudaEventRecord(chunk.sent, stream), "an upload");
    }
  };
  std::vector<std::future<void>> drivers;
  drivers.reserve(lanes_.size());
  for (Lane& lane : lanes_) drivers.push_back(std::async(std::launch::async, drive, &lane));
  for (auto& driver : drivers) driver.get();
}

}  // namespace mxp::cuda
