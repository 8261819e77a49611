#include "cuda/staging.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

#include "cuda/check.hpp"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

constexpr std::size_t small_chunk = std::size_t{512} << 10;
constexpr std::size_t smallest_threaded = 8 * Staging::large_chunk;
constexpr std::size_t alignment = 256;
constexpr int most_threads = 16;

void send(void* to, const void* pinned, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, stream), "an upload");
}

bool is_pageable(const void* host) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, host), "an upload");
  return attributes.type == cudaMemoryTypeUnregistered;
}

/// Follows the affinity mask, so that ranks bound to a core do not crowd each other.
int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

Staging::Staging(int cores) : cores_(cores), own_(allocate(1, small_chunk).front()) {}

std::vector<Staging::ChunkPair> Staging::allocate(int pairs, std::size_t chunk_bytes) {
  std::vector<ChunkPair> result(pairs);
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, 2 * result.size() * chunk_bytes), "pinning the upload buffers");
  auto* next = static_cast<std::byte*>(pinned);
  for (ChunkPair& pair : result) {
    for (Chunk& chunk : pair) {
      chunk.data = next;
      next += chunk_bytes;
      check(cudaEventCreateWithFlags(&chunk.sent, cudaEventDisableTiming), "creating an event");
    }
  }
  return result;
}

void Staging::upload(void* to, const void* host, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  if (bytes >= smallest_threaded) {
    const Send send_piece = [&](std::size_t piece, std::byte* pinned) {
      const std::size_t offset = piece * large_chunk, size = std::min(large_chunk, bytes - offset);
      std::memcpy(pinned, static_cast<const std::byte*>(host) + offset, size);
      send(static_cast<std::byte*>(to) + offset, pinned, size, stream);
    };
    for (auto& thread : start_threads(ceil_div(bytes, large_chunk), stream, send_piece)) thread.get();
  } else if (is_pageable(host)) {
    upload_on_this_thread(static_cast<std::byte*>(to), static_cast<const std::byte*>(host), bytes, stream);
  } else {
    send(to, host, bytes, stream);
    check(cudaStreamSynchronize(stream), "an upload");
  }
}

void Staging::upload_on_this_thread(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) {
  for (std::size_t offset = 0; offset < bytes; offset += small_chunk) {
    const std::size_t size = std::min(small_chunk, bytes - offset);
    if (filled_ + size > small_chunk) {
      check(cudaEventRecord(own_[0].sent, stream), "an upload");
      check(cudaEventSynchronize(own_[1].sent), "an upload");
      std::swap(own_[0], own_[1]);
      filled_ = 0;
    }
    std::memcpy(own_[0].data + filled_, from + offset, size);
    send(to + offset, own_[0].data + filled_, size, stream);
    filled_ += (size + alignment - 1) / alignment * alignment;
  }
}

std::vector<std::future<void>> Staging::start_threads(std::size_t pieces, cudaStream_t stream, const Send& send) {
  if (of_threads_.empty()) of_threads_ = allocate(std::min({usable_cores(), cores_, most_threads}), large_chunk);

  int device = 0;
  check(cudaGetDevice(&device), "an upload");
  const auto claimed = std::make_shared<std::atomic<std::size_t>>(0);
  const auto work = [=](const ChunkPair* pair) {
    check(cudaSetDevice(device), "an upload");
    for (std::size_t turn = 0, piece; (piece = (*claimed)++) < pieces; ++turn) {
      const Chunk& chunk = (*pair)[turn % 2];
      check(cudaEventSynchronize(chunk.sent), "an upload");
      send(piece, chunk.data);
      check(cudaEventRecord(chunk.sent, stream), "an upload");
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(of_threads_.size());
  for (const ChunkPair& pair : of_threads_) threads.push_back(std::async(std::launch::async, work, &pair));
  return threads;
}

}  // namespace mxp::cuda
