#include "cuda/runtime.hpp"

#include <cstdint>
#include <cstring>
#include <map>

#include "cuda/check.hpp"
#include "cuda/staging.hpp"
#include "cuda/strided_upload.hpp"

namespace mxp::cuda {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Requests up to this size come from a stream-ordered pool. Larger ones go to the driver and return to it at once.
constexpr std::size_t largest_pooled = 128 * mebibyte;
/// What the pool may keep while idle.
constexpr std::uint64_t pool_reserve = 1024 * mebibyte;
/// Pinning costs about a millisecond a call, so released blocks up to this size are kept for the next solver.
constexpr std::size_t largest_kept_pinned = mebibyte / 16;

class Graph final : public Recording {
 public:
  Graph(cudaStream_t stream, const std::function<void()>& work) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting a graph");
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(stream, &graph), "ending a graph");
    const cudaError_t status = cudaGraphInstantiateWithFlags(&executable_, graph, 0);
    cudaGraphDestroy(graph);
    check(status, "instantiating a graph");
  }
  Graph(const Graph&) = delete;
  ~Graph() override { cudaGraphExecDestroy(executable_); }

  void replay() override { check(cudaGraphLaunch(executable_, stream_), "launching a graph"); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t executable_ = nullptr;
};

/// Lives until the process ends, when the driver takes back its stream, event and pool.
class CudaRuntime final : public Runtime {
 public:
  CudaRuntime(int ordinal, int cores) : staging_(cores) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event");
    int has_pools = 0;
    check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, ordinal), "querying the device");
    if (!has_pools) return;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    check(cudaMemPoolCreate(&pool_, &properties), "creating a memory pool");
    std::uint64_t reserve = pool_reserve;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &reserve), "sizing the memory pool");
  }

  void* allocate(std::size_t bytes, Memory memory, const char* label) override {
    if (memory == Memory::pinned) return allocate_pinned(bytes, label);
    void* data = nullptr;
    const auto attempt = [&] {
      return is_pooled(bytes, memory) ? cudaMallocFromPoolAsync(&data, bytes, pool_, stream_)
                                      : cudaMalloc(&data, bytes);
    };
    cudaError_t status = attempt();
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      synchronize();
      if (pool_) check(cudaMemPoolTrimTo(pool_, 0), "trimming the memory pool");
      status = attempt();
    }
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw Error(Error::Kind::out_of_memory, "The GPU has ", available_bytes() / mebibyte, " MiB free, and ",
                  bytes / mebibyte + 1, " MiB are needed for the ", label);
    }
    check(status, label);
    return data;
  }

  void release(void* data, std::size_t bytes, Memory memory) noexcept override {
    if (memory != Memory::pinned) {
      is_pooled(bytes, memory) ? cudaFreeAsync(data, stream_) : cudaFree(data);
    } else if (bytes > largest_kept_pinned || kept_pinned_.size() >= 64) {
      cudaFreeHost(data);
    } else {
      cudaStreamSynchronize(stream_);
      kept_pinned_.emplace(bytes, data);
    }
  }

  std::size_t available_bytes() override {
    std::size_t available = 0, total = 0;
    check(cudaMemGetInfo(&available, &total), "querying memory");
    if (!pool_) return available;
    std::uint64_t reserved = 0, used = 0;
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved), "querying the memory pool");
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used), "querying the memory pool");
    return available + (reserved - used);
  }

  void zero(void* data, std::size_t bytes) override {
    if (bytes) check(cudaMemsetAsync(data, 0, bytes, stream_), "zeroing memory");
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying memory");
  }
  void upload(void* to, const void* host, std::size_t bytes) override { staging_.upload(to, host, bytes, stream_); }
  std::unique_ptr<Upload> start_upload(const std::vector<StridedCopy>& blocks) override {
    if (!upload_stream_) check(cudaStreamCreateWithFlags(&upload_stream_, cudaStreamNonBlocking), "creating a stream");
    order({stream_}, {upload_stream_});
    return start_strided_upload(*this, staging_, upload_stream_, blocks);
  }
  void download(void* host, const void* from, std::size_t bytes) override {
    copy(host, from, bytes);
    synchronize();
  }

  bool pin(void* host, std::size_t bytes) override {
    if (cudaHostRegister(host, bytes, cudaHostRegisterDefault) == cudaSuccess) return true;
    cudaGetLastError();
    return false;
  }
  void unpin(void* host) noexcept override {
    cudaStreamSynchronize(stream_);
    cudaHostUnregister(host);
  }

  void synchronize() override {
    check_launch("a kernel launch");
    check(cudaStreamSynchronize(stream_), "queued work");
  }
  Stream stream() const override { return {stream_}; }
  void order(Stream earlier, Stream later) override {
    check(cudaEventRecord(event_, native(earlier)), "ordering streams");
    check(cudaStreamWaitEvent(native(later), event_), "ordering streams");
  }

  std::unique_ptr<Recording> record(std::function<void()> work) override {
    return std::make_unique<Graph>(stream_, work);
  }

 private:
  /// Other processes cannot map the pool.
  bool is_pooled(std::size_t bytes, Memory memory) const {
    return pool_ && memory == Memory::backend && bytes <= largest_pooled;
  }

  void* allocate_pinned(std::size_t bytes, const char* label) {
    if (const auto kept = kept_pinned_.extract(bytes)) return kept.mapped();
    void* data = nullptr;
    const cudaError_t status = cudaMallocHost(&data, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw Error(Error::Kind::out_of_memory, "The host cannot pin the ", bytes / mebibyte + 1, " MiB needed for the ",
                  label);
    }
    check(status, label);
    return data;
  }

  cudaStream_t stream_ = nullptr, upload_stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  std::multimap<std::size_t, void*> kept_pinned_;
  Staging staging_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime(int ordinal, int cores) { return std::make_unique<CudaRuntime>(ordinal, cores); }

}  // namespace mxp::cuda
