// Owned back-end memory.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "api/device.hpp"
#include "api/runtime.hpp"

namespace mxp {

/// An uninitialised array. An empty one holds a null pointer.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Runtime& runtime, Size size, const char* label, Memory memory = Memory::backend)
      : runtime_(&runtime), size_(size), memory_(memory) {
    if (size == 0) return;
    if (runtime.auditor) runtime.auditor(size * Size{sizeof(T)}, label);
    data_ = static_cast<T*>(runtime.allocate(bytes(), memory, label));
  }
  /// A copy of host data.
  Buffer(Runtime& runtime, std::span<const T> host, const char* label) : Buffer(runtime, std::ssize(host), label) {
    runtime.upload(data_, host.data(), bytes());
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (!data_) return;
    runtime_->release(data_, bytes(), memory_);
    if (runtime_->auditor) runtime_->auditor(-size_ * Size{sizeof(T)}, nullptr);
  }

  T* data() const { return data_; }
  Size size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }
  bool empty() const { return size_ == 0; }

  void zero() {
    if (data_) runtime_->zero(data_, bytes());
  }
  std::vector<T> to_host() const {
    std::vector<T> host(size_);
    if (data_) runtime_->download(host.data(), data_, bytes());
    return host;
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(runtime_, other.runtime_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(memory_, other.memory_);
  }

  Runtime* runtime_ = nullptr;
  T* data_ = nullptr;
  Size size_ = 0;
  Memory memory_ = Memory::backend;
};

/// Reads one value from back-end memory, after the queued work.
template <class T>
T read_back(Runtime& runtime, const T* value) {
  T host;
  runtime.download(&host, value, sizeof(T));
  return host;
}

}  // namespace mxp
