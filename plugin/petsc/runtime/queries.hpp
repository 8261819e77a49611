// PETSc's getters, as functions that return the answer.
#pragma once

#include "parallel/partition.hpp"
#include "petsc/runtime/errors.hpp"

namespace mxp::petsc {

/// Whether it has one of these types.
template <class Handle, class... Names>
bool has_type(Handle handle, Names... names) {
  PetscBool same = PETSC_FALSE;
  call(PetscObjectTypeCompareAny(object(handle), &same, names..., ""));
  return same;
}

/// The same, where a subtype counts too.
template <class... Names>
bool has_base_type(Mat matrix, Names... names) {
  PetscBool same = PETSC_FALSE;
  call(PetscObjectBaseTypeCompareAny(object(matrix), &same, names..., ""));
  return same;
}

inline PetscInt rows_of(Mat matrix) {
  PetscInt rows = 0;
  call(MatGetSize(matrix, &rows, nullptr));
  return rows;
}

inline PetscInt local_rows_of(Mat matrix) {
  PetscInt rows = 0;
  call(MatGetLocalSize(matrix, &rows, nullptr));
  return rows;
}

inline PetscInt local_rows_of(Vec vector) {
  PetscInt rows = 0;
  call(VecGetLocalSize(vector, &rows));
  return rows;
}

inline Partition partition_of(Mat matrix, PetscErrorCode (*get_ranges)(Mat, const PetscInt**)) {
  int rank = 0, ranks = 1;
  const PetscInt* starts = nullptr;
  call_mpi(MPI_Comm_rank(comm_of(matrix), &rank));
  call_mpi(MPI_Comm_size(comm_of(matrix), &ranks));
  call(get_ranges(matrix, &starts));
  return {rank, {starts, starts + ranks + 1}};
}

inline Partition row_owners_of(Mat matrix) { return partition_of(matrix, MatGetOwnershipRanges); }
inline Partition column_owners_of(Mat matrix) { return partition_of(matrix, MatGetOwnershipRangesColumn); }

/// By MatIsSymmetricKnown() or one like it.
inline bool is_known_true(decltype(&MatIsSymmetricKnown) query, Mat matrix) {
  PetscBool is_known = PETSC_FALSE, value = PETSC_FALSE;
  call(query(matrix, &is_known, &value));
  return is_known && value;
}

inline bool is_declared_hermitian(Mat matrix) { return is_known_true(MatIsHermitianKnown, matrix); }

}  // namespace mxp::petsc
