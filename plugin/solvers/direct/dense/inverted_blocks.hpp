// Triangular solves for many right-hand sides, through the inverses of the triangle's diagonal blocks.
//
// On a GPU, substitution is a long chain of small kernels. This is a short chain of matrix products. Its backward error
// grows with the condition numbers of the blocks, so it is only for factors that refinement corrects.
#pragma once

#include "api/buffer.hpp"
#include "solvers/direct/dense/elimination.hpp"

namespace mxp::dense {

class InvertedBlocks {
 public:
  /// Costs about one solve by substitution. `width` is a multiple of the elimination's block width.
  InvertedBlocks(Backend& backend, Elimination<Scalar32>& elimination, const Triangle<Scalar32>& t, Size width);

  /// x = t^-1 b or t^-T b, for row-major blocks. Overwrites b.
  void solve(bool transposed, MatrixView<Scalar32> b, MatrixView<Scalar32> x) const;

 private:
  MatrixView<Scalar32> inverse(Size first) const;
  void solve_rows(bool transposed, Size first, Size count, MatrixView<Scalar32> b, MatrixView<Scalar32> x) const;

  Updates<Scalar32>& updates_;
  Triangle<Scalar32> t_;
  Size width_;
  Buffer<Scalar32> inverses_;
};

}  // namespace mxp::dense
