#include "bridge/mat_changes.hpp"

#include <petsc/private/petscimpl.h>

#include <random>

#include "bridge/mpi_communicator.hpp"

namespace mxp::bridge {
namespace {

/// No entry is near zero, so that every column counts.
void fill_irregularly(Vec vector) {
  PetscInt first = 0, last = 0;
  PetscScalar* entries = nullptr;
  call(VecGetOwnershipRange(vector, &first, &last));
  call(VecGetArrayWrite(vector, &entries));
  std::minstd_rand random(first + 1);
  for (PetscInt i = 0; i < last - first; ++i) entries[i] = 1 + 0x1p-31 * static_cast<double>(random());
  call(VecRestoreArrayWrite(vector, &entries));
}

}  // namespace

MatStamp::MatStamp(Mat matrix) {
  call(PetscObjectGetId(object(matrix), &id));
  call(PetscObjectStateGet(object(matrix), &state));
}

bool MatWitness::has_changed(Mat matrix) {
  const MatStamp last = std::exchange(stamp_, {}), now(matrix);
  const bool is_new = MpiCommunicator(comm_of(matrix)).any(now != last);
  if (is_new) {
    call(MatCreateVecs(matrix, probe_.out(), product_.out()));
    call(VecDuplicate(product_, last_product_.out()));
    fill_irregularly(probe_);
  }
  std::swap(product_, last_product_);
  call(MatMult(matrix, probe_, product_));
  PetscReal difference = 1;
  if (!is_new) {
    call(VecAXPY(last_product_, -1, product_));
    call(VecNorm(last_product_, NORM_1, &difference));
  }
  stamp_ = now;
  return difference != 0;
}

}  // namespace mxp::bridge
