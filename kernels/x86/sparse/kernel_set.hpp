// The kernels of both layouts, for one vector unit.
//
// A source defines MXP_X86_TARGET as its target attribute before it includes this.
#pragma once

#include "x86/sparse/complex_simd.hpp"
#include "x86/sparse/diagonals.hpp"
#include "x86/sparse/kernels.hpp"
#include "x86/sparse/slices.hpp"

namespace mxp::x86::sparse {

/// Simd<Work> describes a register.
template <template <class> class Simd>
SparseKernelSet kernel_set(Storage storage, Format work) {
  return with_wide_precision(storage, work, []<class Precision>(Precision) -> SparseKernelSet {
    using OfParts = Simd<RealOf<typename Precision::Work>>;
    using OfScalars = std::conditional_t<has_complex_scalars, ComplexSimd<OfParts>, OfParts>;
    return {Slices<OfScalars, Precision>::sum_piece, Slices<OfScalars, Precision>::multiply_slices,
            Diagonals<OfScalars, Precision>::multiply_slices};
  });
}

}  // namespace mxp::x86::sparse
