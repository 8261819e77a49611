// Triangular solves for many right-hand sides, through the inverses of the triangle's diagonal blocks.
//
// On a GPU, substitution is a long chain of small kernels. This is a short chain of matrix products. Its backward error
// grows with the condition numbers of the blocks, so it is only for factors that refinement corrects.
#pragma once

#include "api/buffer.hpp"
#include "solvers/direct/dense/updates.hpp"

namespace mxp::dense {

class InvertedBlocks {
 public:
  /// The width and t's order are multiples of the granule of the block operations.
  InvertedBlocks(Backend& backend, Updates<Scalar32>& updates, const Triangle<Scalar32>& t, Size width);
  /// With inverses that are known.
  InvertedBlocks(Updates<Scalar32>& updates, const Triangle<Scalar32>& t, Buffer<Scalar32> inverses)
      : updates_(updates), t_(t), width_(inverses.size() / t.order()), inverses_(std::move(inverses)) {}

  /// x = t^-1 b or t^-T b, with the inverses in FP32. Overwrites b.
  void solve(bool transposed, MatrixView<Scalar32> b, MatrixView<Scalar32> x) const;
  /// b = t^-1 b, with the inverses rounded to a narrower format. `bound` is one on the parts of b, or 0. If
  /// `holds_throughout`, it also bounds t, the solution and all that lies between.
  void solve_in_place(Format format, MatrixView<Scalar32> b, float bound, bool holds_throughout) const;

  /// For BlockOperations::solve_vector().
  DiagonalInverses<Scalar32> inverses() const { return {inverses_.data(), width_}; }
  /// The inverses, one below the other.
  MatrixView<const Scalar32> entries() const { return {inverses_.data(), t_.order(), width_, width_, 1}; }

 private:
  struct Solve {
    ProductRequest of_inverses;
    bool transposed;
    MatrixView<Scalar32> b, x;
    Bounds of_updates;
  };

  void solve_rows(const Solve& solve, Size first, Size count) const;

  Updates<Scalar32>& updates_;
  Triangle<Scalar32> t_;
  Size width_;
  Buffer<Scalar32> inverses_;
};

}  // namespace mxp::dense
