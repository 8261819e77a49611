// FP64 matrices in compressed sparse rows of dense blocks, in back-end memory.
#pragma once

#include "api/csr.hpp"

namespace mxp {

/// Its two arrays count blocks, and its three sizes count scalars.
struct BlockPattern : CsrPattern {
  std::int32_t block_size = 1;

  std::int32_t block_rows() const { return rows / block_size; }
  Size blocks() const { return entries / (Size{block_size} * block_size); }
};

/// Each block is stored column by column, as in PETSc's BAIJ.
struct BlockCsr {
  BlockPattern pattern;
  const Scalar* values = nullptr;

  static BlockCsr of_scalars(const CsrBlock& csr) { return {{csr.pattern}, csr.values}; }
};

}  // namespace mxp
