#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

#include "api/error.hpp"
#include "module/platform.hpp"
#include "portable/lifetime.hpp"
#include "x86/blas.hpp"
#include "x86/cpu.hpp"

namespace mxp::module {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

class Closure final : public Recording {
 public:
  explicit Closure(std::function<void()> work) : work_(std::move(work)) {}
  void replay() override { work_(); }

 private:
  std::function<void()> work_;
};

class CopyOnDemand final : public Upload {
 public:
  explicit CopyOnDemand(std::vector<StridedCopy> blocks) : blocks_(std::move(blocks)) {}
  void await(std::size_t block) override {
    const StridedCopy& copy = blocks_[block];
    for (std::size_t k = 0; k < copy.runs; ++k)
      std::memcpy(copy.to + k * copy.to_stride, copy.from + k * copy.from_stride, copy.run_bytes);
  }

 private:
  std::vector<StridedCopy> blocks_;
};

/// Host kernels have finished when they return, so there is no queue to order.
class HostRuntime final : public Runtime {
 public:
  void* allocate(std::size_t bytes, Memory, const char* label) override {
    // Huge pages make the first touch of a large array several times cheaper, and set-up is mostly first touches.
    const bool is_large = bytes >= 2 * huge_page;
    void* data = nullptr;
    if (posix_memalign(&data, is_large ? huge_page : cache_line, bytes) != 0) {
      throw Error(Error::Kind::out_of_memory, "The host cannot give the ", (bytes >> 20) + 1, " MiB needed for the ",
                  label);
    }
    if (is_large) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }
  void release(void* data, std::size_t, Memory) noexcept override { std::free(data); }

  std::size_t available_bytes() override {
    std::ifstream table("/proc/meminfo");
    std::size_t kibibytes = 0;
    for (std::string key; table >> key >> kibibytes; table.ignore(16, '\n')) {
      if (key == "MemAvailable:") return kibibytes << 10;
    }
    return std::numeric_limits<std::size_t>::max();
  }

  void zero(void* data, std::size_t bytes) override {
    if (bytes) std::memset(data, 0, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes) std::memcpy(to, from, bytes);
  }
  void upload(void* to, const void* host, std::size_t bytes) override { copy(to, host, bytes); }
  std::unique_ptr<Upload> start_upload(const std::vector<StridedCopy>& blocks) override {
    return std::make_unique<CopyOnDemand>(blocks);
  }
  void download(void* host, const void* from, std::size_t bytes) override { copy(host, from, bytes); }

  void synchronize() override {}
  Stream stream() const override { return {}; }
  void order(Stream, Stream) override {}
  std::unique_ptr<Recording> record(std::function<void()> work) override {
    return std::make_unique<Closure>(std::move(work));
  }
};

}  // namespace

Platform start_platform(const Process& process) {
  const int threads = portable::start_kokkos(process.threads, 0);
  const VectorUnit unit = x86::detect_vector_unit();
  return {{.name = "CPU",
           .own_cache_bytes = std::max<Size>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0),
           .threads = threads,
           .vector_unit = unit,
           .has_blas = x86::has_fast_blas(process.find_blas, unit, threads)},
          std::make_unique<HostRuntime>()};
}

}  // namespace mxp::module
