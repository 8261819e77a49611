#include "ksp/sparse_operator.hpp"

namespace mxp::ksp {

void SparseOperator::apply(const Scalar* x, Scalar* y) {
  is_copy() ? copies_.exact()->multiply({.x = x, .y = y}) : original_.apply(x, y);
}

WorkMatrix* SparseOperator::matrix_for_iteration() {
  if (!is_copy() && !lacks_memory_ && products_left_-- <= 0) try_to_copy();
  return copies_.exact();
}

void SparseOperator::try_to_copy() {
  try {
    space_.communicator.check_memory_collectively([&] { copies_.convert(true); });
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    copies_.release_exact();
    lacks_memory_ = true;
  }
}

std::optional<Range> SparseOperator::row_scales() {
  if (row_scales_ || is_copy()) return row_scales_ ? row_scales_ : row_sums();
  petsc::Owned<Vec> diagonal;
  Range range;
  petsc::call(MatCreateVecs(matrix_, nullptr, diagonal.out()));
  petsc::call(MatGetDiagonal(matrix_, diagonal));
  petsc::call(VecAbs(diagonal));
  petsc::call(VecMin(diagonal, nullptr, &range.least));
  petsc::call(VecMax(diagonal, nullptr, &range.greatest));
  return row_scales_ = range;
}

std::optional<Range> SparseOperator::row_sums() {
  if (!row_sums_) row_sums_ = find_row_sums(space_, *this);
  return row_sums_;
}

void SparseOperator::magnitudes(const Scalar* x, Scalar* y) {
  copies_.convert(true);
  copies_.exact()->multiply_magnitudes(x, nullptr, y);
}

}  // namespace mxp::ksp
