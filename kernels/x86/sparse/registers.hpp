// The sums of a slice's rows, in the registers that a type Simd describes.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include "sliced/product.hpp"

namespace mxp::x86::sparse {

template <class Simd, class Work>
union SliceSums {
  typename Simd::Entries packed[sliced::lanes / Simd::width];
  Work lane[sliced::lanes];
};

/// How the epilogue takes a register of consecutive rows.
template <class Simd, class WorkType>
struct RegisterOfRows {
  using Work = WorkType;
  using Entries = typename Simd::Entries;
  using Totals = typename Simd::Totals;

  static MXP_INLINE void add_product(Totals& dot, const Entries& a, const Entries& b,
                                     [[maybe_unused]] bool conjugates) {
    if constexpr (has_complex_scalars) {
      dot.add_product(a, b, conjugates);
    } else {
      dot += __builtin_convertvector(a, Totals) * __builtin_convertvector(b, Totals);
    }
  }
};

/// GCC clears a whole array with a string instruction, which takes longer than a short row does.
template <int count, class Vector>
MXP_X86_TARGET MXP_INLINE void clear(Vector* vectors) {
  MXP_UNROLL
  for (int r = 0; r < count; ++r) vectors[r] = Vector{};
}

}  // namespace mxp::x86::sparse
