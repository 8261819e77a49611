// The ways in which a kernel can read the vector.
#pragma once

#include <cuda_runtime.h>

#include "cuda/sparse/kernels.hpp"
#include "cuda/warp.cuh"
#include "formats/scalar.hpp"
#include "sliced/lane_product.hpp"

namespace mxp::cuda {

template <class Work, Fetch path>
struct Fetcher {
  FetchSource source;

  __device__ __forceinline__ Fetcher from(int base) const {
    if constexpr (path == Fetch::texture)
      return {{nullptr, source.texture, source.lead + base}};
    else
      return {{sliced::settled(static_cast<const Work*>(source.x) + base)}};
  }

  __device__ __forceinline__ Work operator()(int column) const {
    const Work* x = static_cast<const Work*>(source.x);
    if constexpr (path == Fetch::plain) {
      return load_as_word(x + column, [](auto* word) { return *word; });
    } else if constexpr (path == Fetch::readonly) {
      return load_as_word(x + column, [](auto* word) { return __ldg(word); });
    } else {
      using Texel = std::conditional_t<sizeof(Work) == 4, int, std::conditional_t<sizeof(Work) == 8, int2, int4>>;
      return reinterpret_bits<Work>(tex1Dfetch<Texel>(source.texture, column + source.lead));
    }
  }
};

}  // namespace mxp::cuda
