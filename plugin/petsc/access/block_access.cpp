#include "petsc/access/block_access.hpp"

#include <vector>

#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::petsc {

BlockAccess::BlockAccess(Backend& backend, Mat matrix) {
  if (has_base_type(matrix, MATSEQBAIJ, MATSEQSBAIJ)) {
    open_blocks(backend, matrix);
  } else {
    csr_ = BlockCsr::of_scalars(scalars_.emplace(backend, matrix).csr().local);
  }
}

void BlockAccess::open_blocks(Backend& backend, Mat matrix) {
  PetscInt rows = 0, columns = 0, size = 1, count = 0;
  const PetscInt *offsets = nullptr, *indices = nullptr;
  PetscBool has_pattern = PETSC_FALSE;
  call(MatGetSize(matrix, &rows, &columns));
  call(MatGetBlockSize(matrix, &size));
  call(MatGetRowIJ(matrix, 0, PETSC_FALSE, PETSC_TRUE, &count, &offsets, &indices, &has_pattern));
  const Size entries = Size{offsets[count]} * size * size;
  if (std::max<Size>({rows, columns, entries}) > INT32_MAX) {
    throw Error(Error::Kind::unsupported, "a rank may hold ", INT32_MAX, " rows and entries of a sparse matrix");
  }
  const auto copy = [&](const PetscInt* from, PetscInt length) {
    return Buffer<std::int32_t>(backend.runtime, std::vector<std::int32_t>(from, from + length), "pattern of blocks");
  };
  row_offsets_ = copy(offsets, count + 1);
  column_indices_ = copy(indices, offsets[count]);
  call(MatRestoreRowIJ(matrix, 0, PETSC_FALSE, PETSC_TRUE, &count, &offsets, &indices, &has_pattern));

  // These types have no read-only getter. The array is not restored, since that only marks the matrix as changed.
  PetscScalar* array = nullptr;
  call((has_base_type(matrix, MATSEQBAIJ) ? MatSeqBAIJGetArray : MatSeqSBAIJGetArray)(matrix, &array));
  const Scalar* values = from_petsc(array);
  if (backend.device.is_gpu) {
    values_ = Buffer<Scalar>(backend.runtime, std::span<const Scalar>(values, entries), "copy of a host matrix");
    values = values_.data();
    log_upload(values_.bytes() + row_offsets_.bytes() + column_indices_.bytes());
  }
  const CsrPattern pattern{static_cast<std::int32_t>(rows), static_cast<std::int32_t>(columns), entries,
                           row_offsets_.data(), column_indices_.data()};
  csr_ = {{pattern, static_cast<std::int32_t>(size)}, values};
}

}  // namespace mxp::petsc
