#include "petsc/callbacks/operators.hpp"

#include "petsc/access/dense_access.hpp"
#include "petsc/access/lent_array.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/mpi/network.hpp"
#include "petsc/runtime/queries.hpp"
#include "solvers/direct/dense/row_operations.hpp"

namespace mxp::petsc {

void VecRelay::pass(const Scalar* x, Scalar* y, const Action& apply) {
  make_vectors();
  if (lends_arrays_) {
    const LentArray input(backend_, in_, x), output(backend_, out_, y);
    return call(apply(in_, out_));
  }
  copy_to(backend_, x, in_);
  call(apply(in_, out_));
  copy_from(backend_, out_, y);
}

void VecRelay::update(const Scalar* x, Scalar* y, const Action& apply) {
  make_vectors();
  if (!lends_arrays_) copy_to(backend_, y, out_);
  pass(x, y, apply);
}

void VecRelay::remove_null_space(MatNullSpace null_space, Scalar* x) {
  make_vectors();
  if (lends_arrays_) {
    const LentArray lent(backend_, in_, x);
    return call(MatNullSpaceRemove(null_space, in_));
  }
  copy_to(backend_, x, in_);
  call(MatNullSpaceRemove(null_space, in_));
  copy_from(backend_, in_, x);
}

void VecRelay::apply_to_ones(Scalar* y, const Action& apply) {
  make_vectors();
  call(VecSet(in_, 1));
  call(apply(in_, out_));
  copy_from(backend_, out_, y);
}

void VecRelay::follow(Vec model) {
  model_ = model;
  if (!in_) return;
  VecType type = nullptr;
  call(VecGetType(model, &type));
  PetscInt size = 0, models_size = 0;
  call(VecGetSize(in_, &size));
  call(VecGetSize(model, &models_size));
  if (!has_type<Vec>(in_, type) || size != models_size) in_.reset();
}

void VecRelay::follow(Mat model) {
  call(MatCreateVecs(model, in_.out(), out_.out()));
  lends_arrays_ = accepts_arrays(backend_, in_) && accepts_arrays(backend_, out_);
}

void VecRelay::make_vectors() {
  if (in_) return;
  call(VecDuplicate(model_, in_.out()));
  call(VecDuplicate(model_, out_.out()));
  lends_arrays_ = accepts_arrays(backend_, in_);
}

void CallbackOperator::apply(const Scalar* x, Scalar* y) {
  relay_.pass(x, y, [&](Vec in, Vec out) { return multiply_(matrix_, in, out); });
}

std::optional<Range> CallbackOperator::row_sums() {
  if (!row_sums_ && is_dense(matrix_) && !has_replaced_product(matrix_)) row_sums_ = find_row_sums(space_, *this);
  return row_sums_;
}

void CallbackOperator::magnitudes(const Scalar* x, Scalar* y) {
  RowLayout layout(space_.backend, make_network(comm_of(matrix_)), row_owners_of(matrix_));
  std::optional<DenseAccess> access;
  space_.communicator.check_collectively([&] { access.emplace(space_.backend, matrix_, DenseAccess::Mode::read); });
  dense::multiply(layout, access->entries(), transposed_, {.x = x, .magnitudes = y});
  space_.backend.runtime.synchronize();  // the layout's pinned memory is about to go
}

void CallbackPreconditioner::apply(const Scalar* r, Scalar* z) {
  relay_.pass(r, z,
              [&](Vec in, Vec out) { return transposed_ ? PCApplyTranspose(pc_, in, out) : PCApply(pc_, in, out); });
}

}  // namespace mxp::petsc
