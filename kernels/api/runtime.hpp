// A back end's memory and its queue of work.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace mxp {

/// A GPU's stream, without its maker's headers. The host back end ignores it.
struct Stream {
  void* native = nullptr;
};

enum class Memory {
  backend,   ///< where the kernels run
  exported,  ///< the same, and a GPU-aware MPI can map it into other processes
  pinned,    ///< host memory that the kernels can read and write too
};

/// Runs of bytes at regular distances, at both ends of a copy.
struct StridedCopy {
  std::byte* to;
  std::size_t to_stride;
  const std::byte* from;
  std::size_t from_stride;
  std::size_t run_bytes;  ///< at most 2 MiB
  std::size_t runs;
};

/// Its destructor waits until the host memory is free again.
class Upload {
 public:
  virtual ~Upload() = default;
  /// Work that is queued from now on sees that block.
  virtual void await(std::size_t block) = 0;
};

/// Work that was captured once and can be queued many times.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

/// Kernels and copies run in the order in which they were queued. On a GPU they return before they have run.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Uninitialised and aligned for any load. When memory is short, throws an Error that names the label and the need.
  virtual void* allocate(std::size_t bytes, Memory memory, const char* label) = 0;
  /// Work that is already queued may still use the memory.
  virtual void release(void* data, std::size_t bytes, Memory memory) noexcept = 0;
  virtual std::size_t available_bytes() = 0;

  virtual void zero(void* data, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// From any host memory, which is free again on return.
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  /// Starts to upload blocks from any host memory, in order and beside the queued work, which must not touch their
  /// destinations. No other upload of 16 MiB or more may run until the result is destroyed.
  virtual std::unique_ptr<Upload> start_upload(const std::vector<StridedCopy>& blocks) = 0;
  /// To any host memory, which is filled on return.
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;

  /// Page-locks host memory that the caller owns, so that copy() can reach it and transfers need no staging. Returns
  /// false if the back end has no use for that or the system refuses. Undo it with unpin() before the memory is freed.
  virtual bool pin(void* /*host*/, std::size_t /*bytes*/) { return false; }
  virtual void unpin(void* /*host*/) noexcept {}

  /// Waits for the queue, and throws what went wrong in it.
  virtual void synchronize() = 0;
  virtual Stream stream() const = 0;
  /// Work queued on `later` from now on waits for what `earlier` holds now.
  virtual void order(Stream earlier, Stream later) = 0;

  /// Captures what `work` queues, without running it: one CUDA graph on a GPU. `work` must not allocate or wait, must
  /// outlive the recording with all that it refers to, and must have run once, so that its scratch memory exists.
  virtual std::unique_ptr<Recording> record(std::function<void()> work) = 0;

  /// If set, it hears of each Buffer before it is allocated and, with negative bytes, after it is released. Tests count
  /// memory with it, and refuse memory by throwing.
  std::function<void(std::ptrdiff_t bytes, const char* label)> auditor;
};

}  // namespace mxp
