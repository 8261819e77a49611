// Texture objects over the vectors that one matrix multiplies.
#pragma once

#include <map>

#include "api/runtime.hpp"
#include "cuda/sparse/kernels.hpp"

namespace mxp::cuda {

/// How a texture holds entries of 4, 8 or 16 bytes: as integers, since it has no FP64 channel.
cudaChannelFormatDesc channels_of(int bytes);

class Textures {
 public:
  Textures(Runtime& runtime, const Device& device, Size length, Format element);
  Textures(const Textures&) = delete;
  ~Textures();

  /// The vector needs only its elements' alignment. An object that a recording uses lives as long as this one.
  FetchSource over(const void* x);

 private:
  struct Entry {
    FetchSource source;
    bool is_recorded = false;
  };

  FetchSource create(const void* x) const;
  void drop_unrecorded();

  Runtime& runtime_;
  Size alignment_;
  Size length_;
  int element_bytes_;
  cudaChannelFormatDesc channels_;
  std::map<const void*, Entry> entries_;
};

}  // namespace mxp::cuda
