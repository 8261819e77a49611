// Jacobi with small dense blocks.
#pragma once

#include "api/block_diagonal.hpp"
#include "solvers/system.hpp"

namespace mxp {

/// z = B^-1 r, or the same with the transpose of the block diagonal B.
class BlockJacobiPreconditioner final : public Preconditioner {
 public:
  BlockJacobiPreconditioner(BlockInverse& inverse, bool transposed) : inverse_(inverse), transposed_(transposed) {}

  void apply(const Scalar* r, Scalar* z) override { inverse_.apply(r, 1, transposed_, z); }
  bool apply_rounded(const Scalar32* r, double factor, Scalar32* z) override {
    inverse_.apply(r, factor, transposed_, z);
    return true;
  }
  bool is_recordable() const override { return true; }

  /// Of this rank's blocks.
  BlockCensus census() const { return inverse_.census(); }

 private:
  BlockInverse& inverse_;
  bool transposed_;
};

}  // namespace mxp
