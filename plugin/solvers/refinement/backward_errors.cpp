#include "solvers/refinement/backward_errors.hpp"

#include <cmath>

#include "api/dense.hpp"
#include "api/pieces.hpp"
#include "solvers/refinement/constants.hpp"

namespace mxp {
namespace {

/// Below this order, a look at the change of x takes about as long as the pass over A that it may save.
constexpr double least_order_to_watch = 8192;

}  // namespace

std::vector<Real> column_norms(const VectorSpace& space, MatrixView<const Scalar> block,
                               MatrixView<const Scalar> weights) {
  if (block.columns == 1) {  // the kernel for blocks gives a column too few threads
    const Real norm = space.norms(block.data, weights.data).infinity;
    return {std::isnan(norm) ? HUGE_VAL : norm};
  }
  const Buffer<Real> found(space.backend.runtime, block.columns, "column norms");
  space.backend.dense->column_norms(block, weights, found.data());
  std::vector<Real> norms = found.to_host();
  space.communicator.maximum(norms);
  return norms;
}

BackwardErrors::BackwardErrors(const VectorSpace& space, Size columns, double order, Real matrix_norm)
    : space_(space),
      columns_(columns),
      noise_(control::backward_error_noise(order)),
      matrix_norm_(matrix_norm),
      errors_(columns, HUGE_VAL),
      watches_x_(order >= least_order_to_watch) {
  for (Buffer<Scalar>* block : {&weights_, &negated_x_, &difference_}) {
    *block = Buffer<Scalar>(space.backend.runtime, space.size * columns, "weights of the backward error");
  }
}

bool BackwardErrors::wants_magnitudes(MatrixView<const Scalar> x) {
  if (!has_magnitudes()) return true;
  return std::exchange(watches_x_, false) && are_magnitudes_stale(x);
}

void BackwardErrors::renew(MatrixView<const Scalar> x, const FindMagnitudes& find) {
  find(packed(weights_));
  greatest_magnitudes_ = column_norms(space_, packed(weights_));
  space_.kernels().map(weights_.size(), 1, Function::bounded_reciprocal, weights_.data(), weights_.data());
  space_.kernels().scale(negated_x_.size(), -1, contiguous(x, negated_x_), negated_x_.data());
  least_magnitudes_ = column_norms(space_, packed(weights_));
  for (Real& least : least_magnitudes_) least = 1 / least;
}

const std::vector<Real>& BackwardErrors::measure(MatrixView<const Scalar> r, MatrixView<const Scalar> x,
                                                 const FindMagnitudes& find) {
  const bool had_magnitudes = has_magnitudes();
  if (!had_magnitudes) renew(x, find);
  const std::vector<Real> before = std::exchange(errors_, column_norms(space_, r, packed(weights_)));

  // Old magnitudes are good enough for an error that is still falling, since it decides nothing.
  bool is_decisive = false;
  for (Size k = 0; k < columns_; ++k) is_decisive |= errors_[k] <= noise_ || errors_[k] > control::progress * before[k];
  if (!had_magnitudes || !is_decisive || !are_magnitudes_stale(x)) return errors_;
  renew(x, find);
  return errors_ = column_norms(space_, r, packed(weights_));
}

/// Whether the change of x may have changed an entry of |A| |x| by half.
bool BackwardErrors::are_magnitudes_stale(MatrixView<const Scalar> x) {
  space_.kernels().combine(difference_.size(), negated_x_.data(), 1, nullptr, contiguous(x, difference_),
                           difference_.data());
  const std::vector<Real> changes = column_norms(space_, packed(difference_));
  for (Size k = 0; k < columns_; ++k) {
    if (changes[k] * matrix_norm_ > least_magnitudes_[k] / 2) return true;
  }
  return false;
}

/// The block's entries without gaps, in `room` unless they are so already.
const Scalar* BackwardErrors::contiguous(MatrixView<const Scalar> block, const Buffer<Scalar>& room) const {
  if (block.columns == 1 || block.column_stride == block.rows) return block.data;
  space_.backend.pieces->copy(block, packed(room));
  return room.data();
}

MatrixView<Scalar> BackwardErrors::packed(const Buffer<Scalar>& storage) const {
  return {storage.data(), space_.size, columns_, 1, space_.size};
}

}  // namespace mxp
