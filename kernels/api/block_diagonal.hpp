// The inverse of a sparse matrix's block diagonal, with a precision for each block. Pointers are to back-end memory.
#pragma once

#include <memory>
#include <optional>

#include "api/sparse.hpp"
#include "api/vectors.hpp"
#include "formats/scalar.hpp"

namespace mxp {

inline constexpr int largest_diagonal_block = 32;

/// How many blocks ended in each way.
struct BlockCensus {
  Size fp16 = 0;
  Size fp32 = 0;
  Size fp64 = 0;
  Size not_finite = 0;
};

class BlockInverse {
 public:
  virtual ~BlockInverse() = default;

  virtual BlockCensus census() const = 0;
  /// z = factor B^-1 r, or with B's transpose, summed in FP64. r and z have one format. Can be recorded.
  virtual void apply(Input r, Real factor, bool transposed, void* z) = 0;
};

class BlockDiagonalKernels {
 public:
  virtual ~BlockDiagonalKernels() = default;

  /// The last block may be smaller. Without a format, each block is stored in the narrowest of fp16, fp32 and fp64
  /// whose rounding changes its effect by at most a few percent. Each has a power-of-two scale. A singular block is
  /// replaced by its diagonal, with 1 for each zero, as in PETSc's Jacobi.
  virtual std::unique_ptr<BlockInverse> invert(const CsrPattern& pattern, const Scalar* values, int block_size,
                                               std::optional<Format> format) = 0;
};

}  // namespace mxp
