// The AVX2 and AVX-512 kernels of the sparse product.
#pragma once

#include "diagonals/product.hpp"
#include "sliced/product.hpp"

namespace mxp::x86 {

struct SparseKernelSet {
  Scalar (*sum_piece)(const sliced::Product& product, int piece);
  /// Finishes the rows of the visits from `first` to before `last`, and returns their share of the dot product.
  Scalar (*multiply_slices)(const sliced::Product& product, int first, int last);
  /// The same for those slices of a matrix that is stored by diagonals.
  Scalar (*multiply_diagonals)(const diagonals::Product& product, int first, int last);
};

/// For storage of 16 bits or more.
SparseKernelSet avx2_sparse_kernels(sliced::Storage storage, Format work);
SparseKernelSet avx512_sparse_kernels(sliced::Storage storage, Format work);

}  // namespace mxp::x86
