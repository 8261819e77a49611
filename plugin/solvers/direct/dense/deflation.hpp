// Removes the error that low-precision factors leave in the directions of A's smallest singular values.
//
// Where a few of those stand apart, as in a random matrix, they set the rate of refinement (Higham and Mary, 2019). The
// columns of Z, which are solutions for random right-hand sides, span these directions. An approximate solution d of
// A d = r then gets the Petrov-Galerkin correction
//
//     Z (Y^T A Z)^-1 (Y^T r - (A^T Y)^T d)
//
// Y solves A^T Y = conj(Z (Z^H Z)^-1) approximately, so that this is nearly the orthogonal projection of d's error. All
// that holds for the equilibrated matrix.
#pragma once

#include <memory>

#include "solvers/direct/dense/factored_system.hpp"

namespace mxp::dense {

class Deflation {
 public:
  /// For solves with A or its transpose on blocks of so many columns. Null if it would not repay its cost, which is
  /// about an eighth of a step of refinement. It is valid until the factors change.
  static std::unique_ptr<Deflation> try_to_make(Factorization& factorization, bool transposed, Size columns);

  Deflation(Factorization& factorization, bool transposed, Size rank);

  Size rank() const { return z_.columns; }
  /// Factors::solve(), with the correction. d may be r.
  void solve(MatrixView<const Scalar> r, MatrixView<Scalar> d);

 private:
  using Block = MatrixView<Scalar>;

  void scale_rows(Block block, bool as_rows_of_a, int power) const;
  bool are_directions_few(MatrixView<const Scalar> gram, MatrixView<const Scalar> inverse) const;
  bool build();
  bool invert(MatrixView<const Scalar> square, Block inverse) const;
  void multiply(MatrixView<const Scalar> a, MatrixView<const Scalar> b, Block c, double alpha = 1, double beta = 0);

  Factorization& factorization_;
  Backend& backend_;
  bool transposed_;
  std::unique_ptr<Multiplier> multiplier_;
  Buffer<Scalar> storage_;
  Block z_;  ///< times (Y^T A Z)^-1, once that is known
  Block y_, at_y_;
};

}  // namespace mxp::dense
