// The componentwise backward errors of a block of solutions, by which LAPACK's xGERFS ends its refinement:
//
//     max_i |r_i| / (|A| |x|)_i
//
// Unlike a normwise error, this does not change with the scaling of A's rows and columns.
#pragma once

#include <functional>
#include <vector>

#include "api/products.hpp"
#include "solvers/system.hpp"

namespace mxp {

/// The largest weighted magnitude in each column, over all ranks; see DenseKernels::column_norms(). Collective.
std::vector<Real> column_norms(const VectorSpace& space, MatrixView<const Scalar> block,
                               MatrixView<const Scalar> weights = {});

/// |A| |x| costs a pass over A, so it is kept for as long as x changes too little to matter. Blocks are column-major.
class BackwardErrors {
 public:
  /// Writes |A| |x| to a packed block.
  using FindMagnitudes = std::function<void(MatrixView<Scalar>)>;

  /// `matrix_norm` is the largest row sum of |A|.
  BackwardErrors(const VectorSpace& space, Size columns, double order, Real matrix_norm);

  /// Whether the product with this x should bring new magnitudes along, which may save a pass later. Collective.
  bool wants_magnitudes(MatrixView<const Scalar> x);
  /// Takes them for this x.
  void renew(MatrixView<const Scalar> x, const FindMagnitudes& find);
  /// Of each column. Collective.
  const std::vector<Real>& measure(MatrixView<const Scalar> r, MatrixView<const Scalar> x, const FindMagnitudes& find);
  /// The greatest entry of a column of |A| |x| over the least.
  Real spread(Size column) const {
    return has_magnitudes() ? greatest_magnitudes_[column] / least_magnitudes_[column] : 1;
  }

 private:
  bool has_magnitudes() const { return !least_magnitudes_.empty(); }
  const Scalar* contiguous(MatrixView<const Scalar> block, const Buffer<Scalar>& room) const;
  MatrixView<Scalar> packed(const Buffer<Scalar>& storage) const;
  bool are_magnitudes_stale(MatrixView<const Scalar> x);

  VectorSpace space_;
  Size columns_;
  Real noise_;
  Real matrix_norm_;
  Buffer<Scalar> weights_;    ///< 1 / (|A| |x|)
  Buffer<Scalar> negated_x_;  ///< -x, for the x of the weights
  Buffer<Scalar> difference_;
  std::vector<Real> least_magnitudes_, greatest_magnitudes_, errors_;
  bool watches_x_;  ///< in its first correction, which is the largest
};

}  // namespace mxp
