#include "cuda/sparse/textures.hpp"

#include <cstdint>

#include "api/vectors.hpp"
#include "cuda/check.hpp"

namespace mxp::cuda {
namespace {

/// Far more than a Krylov basis, so only a program that keeps making vectors gets here.
constexpr std::size_t most_kept = 1024;

}  // namespace

cudaChannelFormatDesc channels_of(int bytes) {
  return {32, bytes > 4 ? 32 : 0, bytes > 8 ? 32 : 0, bytes > 8 ? 32 : 0, cudaChannelFormatKindSigned};
}

Textures::Textures(Runtime& runtime, const Device& device, Size length, Format element)
    : runtime_(runtime),
      alignment_(device.texture_alignment),
      length_(length),
      element_bytes_(static_cast<int>(entry_bytes(element))),
      channels_(channels_of(element_bytes_)) {}

Textures::~Textures() {
  if (!entries_.empty()) cudaStreamSynchronize(native(runtime_.stream()));
  for (const auto& entry : entries_) cudaDestroyTextureObject(entry.second.source.texture);
}

FetchSource Textures::over(const void* x) {
  if (length_ == 0) return {x};
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(native(runtime_.stream()), &status), "querying the stream");
  const bool is_recording = status != cudaStreamCaptureStatusNone;

  auto found = entries_.find(x);
  if (found == entries_.end()) {
    if (entries_.size() >= most_kept && !is_recording) drop_unrecorded();
    found = entries_.emplace(x, Entry{create(x)}).first;
  }
  found->second.is_recorded |= is_recording;
  return found->second.source;
}

FetchSource Textures::create(const void* x) const {
  const Size lead_bytes = static_cast<Size>(reinterpret_cast<std::uintptr_t>(x) % alignment_);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = const_cast<char*>(static_cast<const char*>(x) - lead_bytes);
  resource.res.linear.sizeInBytes = lead_bytes + length_ * element_bytes_;
  resource.res.linear.desc = channels_;
  cudaTextureDesc reading{};
  reading.readMode = cudaReadModeElementType;

  FetchSource source{x, 0, static_cast<int>(lead_bytes / element_bytes_)};
  check(cudaCreateTextureObject(&source.texture, &resource, &reading, nullptr), "creating a texture object");
  return source;
}

void Textures::drop_unrecorded() {
  runtime_.synchronize();
  std::erase_if(entries_, [](const auto& entry) {
    if (!entry.second.is_recorded) cudaDestroyTextureObject(entry.second.source.texture);
    return !entry.second.is_recorded;
  });
}

}  // namespace mxp::cuda
