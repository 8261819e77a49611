#include "petsc/incomplete/subdomains.hpp"

#include <petsc/private/pcasmimpl.h>

#include <algorithm>

#include "petsc/access/index_set.hpp"
#include "petsc/mpi/communicator.hpp"

namespace mxp::petsc {
namespace {

/// PETSc has no getter for which parts of the subdomains it prolongs.
const PC_ASM& data_of(PC schwarz) { return *static_cast<const PC_ASM*>(schwarz->data); }

}  // namespace

const char* obstacle_to_subdomains(PC schwarz) {
  const PC_ASM& data = data_of(schwarz);
  if (data.loctype != PC_COMPOSITE_ADDITIVE && data.n_local_true > 1)
    return "its subdomains are not combined additively";
  return data.type > PC_ASM_BASIC ? "its subdomains are weighted" : nullptr;
}

Subdomains::Subdomains(PC schwarz) : comm_(comm_of(schwarz)) {
  const PC_ASM& data = data_of(schwarz);
  call(MatGetOwnershipRange(schwarz->pmat, &first_row_, &end_row_));
  MpiCommunicator ranks(comm_);
  ranks.check_with_next_reduction([&] {
    for (PetscInt k = 0; k < data.n_local_true; ++k) {
      std::vector<PetscInt> inner;
      if (data.lprolongation) std::ranges::sort(inner = indices_of(data.is_local[k]));
      for (const PetscInt row : indices_of(data.is[k])) {
        const bool is_own = row >= first_row_ && row < end_row_;
        const bool is_inner = !data.lprolongation || std::ranges::binary_search(inner, row);
        restricted_.push_back(is_own || (data.type & PC_ASM_RESTRICT) ? row : -1);
        prolonged_.push_back(is_inner && (is_own || (data.type & PC_ASM_INTERPOLATE)) ? row : -1);
      }
    }
  });
  is_trivial_ = std::ssize(restricted_) == end_row_ - first_row_ && restricted_ == prolonged_;
  for (PetscInt k = 0; is_trivial_ && k < std::ssize(restricted_); ++k) is_trivial_ = restricted_[k] == first_row_ + k;
  is_trivial_ = !ranks.any(!is_trivial_);
}

Owned<Mat> Subdomains::to_matrix(const std::vector<PetscInt>& columns) const {
  std::vector<PetscInt> offsets{0}, indices;
  std::vector<PetscScalar> ones;
  collectively(comm_, [&] {
    for (const PetscInt column : columns) {
      if (column >= 0) indices.push_back(column);
      offsets.push_back(static_cast<PetscInt>(indices.size()));
    }
    ones.assign(indices.size(), 1);
  });
  Owned<Mat> matrix;
  call(MatCreate(comm_, matrix.out()));
  call(MatSetSizes(matrix, static_cast<PetscInt>(columns.size()), end_row_ - first_row_, PETSC_DETERMINE,
                   PETSC_DETERMINE));
  call(MatSetType(matrix, MATAIJ));
  call(MatSeqAIJSetPreallocationCSR(matrix, offsets.data(), indices.data(), ones.data()));
  call(MatMPIAIJSetPreallocationCSR(matrix, offsets.data(), indices.data(), ones.data()));
  return matrix;
}

Owned<Mat> Subdomains::prolongation(bool transposed) const {
  Owned<Mat> matrix;
  call(MatTranspose(restriction(!transposed), MAT_INITIAL_MATRIX, matrix.out()));
  return matrix;
}

}  // namespace mxp::petsc
