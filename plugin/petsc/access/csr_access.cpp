#include "petsc/access/csr_access.hpp"

#include <petsc/private/petscimpl.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "petsc/access/block_access.hpp"
#include "petsc/access/nest.hpp"
#include "petsc/access/resident_mat.hpp"
#include "petsc/access/streams.hpp"
#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/placement.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

#if MXP_PETSC_SHARES_DEVICE_DATA && !defined(PETSC_USE_64BIT_INDICES)
#define MXP_BORROWS_DEVICE_CSR 1
#else
#define MXP_BORROWS_DEVICE_CSR 0
#endif

namespace mxp::petsc {
namespace {

std::int32_t narrow(Size count, const char* what) {
  constexpr Size most = std::numeric_limits<std::int32_t>::max();
  if (count <= most) return static_cast<std::int32_t>(count);
  throw Error(Error::Kind::unsupported, "a rank may hold ", most, " ", what, " of a sparse matrix, and one holds ",
              count);
}

/// MatMult() reads only the upper triangle of a diagonal block. MatConvert() takes the whole block, whose lower
/// triangle MatSetValues() leaves empty on several ranks.
Owned<Mat> mirror_upper_triangle(Mat sbaij, bool transposed) {
  const bool is_hermitian = is_known_true(MatIsHermitianKnown, sbaij);
  PetscInt first = 0, last = 0, block_size = 1;
  call(MatGetOwnershipRange(sbaij, &first, &last));
  call(MatGetBlockSize(sbaij, &block_size));
  std::vector<PetscInt> rows, columns;
  std::vector<PetscScalar> values;
  call(MatGetRowUpperTriangular(sbaij));
  for (PetscInt i = first; i < last; ++i) {
    PetscInt count = 0;
    const PetscInt* indices = nullptr;
    const PetscScalar* entries = nullptr;
    call(MatGetRow(sbaij, i, &count, &indices, &entries));
    for (PetscInt k = 0; k < count; ++k) {
      const PetscInt j = indices[k];
      if (j < i) continue;
      rows.insert(rows.end(), {i, j == i ? -1 : j});  // PETSc skips a negative index
      columns.insert(columns.end(), {j, i});
      const PetscScalar entry = entries[k], image = is_hermitian ? PetscConj(entry) : entry;
      values.insert(values.end(), {transposed ? image : entry, transposed ? entry : image});
    }
    call(MatRestoreRow(sbaij, i, &count, &indices, &entries));
  }
  call(MatRestoreRowUpperTriangular(sbaij));

  Owned<Mat> aij;
  call(MatCreate(comm_of(sbaij), aij.out()));
  call(MatSetSizes(aij, last - first, last - first, rows_of(sbaij), rows_of(sbaij)));
  call(MatSetBlockSize(aij, block_size));
  call(MatSetType(aij, MATAIJ));
  call(MatSetPreallocationCOO(aij, std::ssize(rows), rows.data(), columns.data()));
  call(MatSetValuesCOO(aij, values.data(), INSERT_VALUES));
  return aij;
}

}  // namespace

bool is_aij(Mat matrix) { return has_base_type(matrix, MATSEQAIJ, MATMPIAIJ); }

const char* lacks_entries(Mat matrix) {
  if (has_type(matrix, MATNEST)) {
    const bool is_lacking = std::ranges::any_of(leaves_of(matrix), [](Mat leaf) { return lacks_entries(leaf); });
    return is_lacking ? "a block of the matrix is not AIJ, BAIJ, SBAIJ or SELL" : nullptr;
  }
  const bool is_sparse = has_base_type(matrix, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ,
                                       MATSEQSELL, MATMPISELL);
  return is_sparse || is_resident(matrix, ResidentEntries::Kind::sparse) ? nullptr
                                                                         : "the matrix is not AIJ, BAIJ, SBAIJ or SELL";
}

Owned<Mat> to_aij(Mat matrix, bool transposed) {
  if (const char* obstacle = lacks_entries(matrix)) throw Error(Error::Kind::unsupported, obstacle);
  if (has_base_type(matrix, MATSEQSBAIJ, MATMPISBAIJ)) return mirror_upper_triangle(matrix, transposed);
  Owned<Mat> aij = Owned<Mat>::share(matrix);
  if (has_type(matrix, MATNEST)) {
    aij = merge_blocks(matrix, [](Mat block) { return to_aij(block, false); });
  } else if (resident_entries(matrix)) {
    if (transposed) aij = host_aij(matrix);
  } else if (!is_aij(matrix)) {
    // Converting an MPIBAIJ or MPISELL matrix raises its state, which would have its PC set up again.
    const PetscObjectState state = object(matrix)->state;
    call(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, aij.out()));
    object(matrix)->state = state;
  }
  if (!transposed) return aij;
  Owned<Mat> transpose;
  call(MatTranspose(aij, MAT_INITIAL_MATRIX, transpose.out()));
  return transpose;
}

Owned<Mat> to_readable(Mat matrix, bool transposed) {
  return !transposed && has_type(matrix, MATSEQBAIJ, MATMPIBAIJ) ? Owned<Mat>::share(matrix)
                                                                 : to_aij(matrix, transposed);
}

CsrAccess::CsrAccess(Backend& backend, Mat readable) {
  if (const ResidentEntries* resident = resident_entries(readable)) {
    local_.open(backend, *resident->backend, resident->local);
    remote_.open(backend, *resident->backend, resident->remote);
    ghost_columns_ = resident->ghost_columns;
    return;
  }
  PetscBool is_assembled = PETSC_FALSE;
  call(MatAssembled(readable, &is_assembled));
  if (!is_assembled) throw Error(Error::Kind::invalid, "the matrix is not assembled");

  if (has_base_type(readable, MATSEQAIJ, MATSEQBAIJ)) {
    local_.open(backend, readable);
    return;
  }
  const bool has_blocks = !is_aij(readable);
  Mat local = nullptr, remote = nullptr;
  const PetscInt* columns = nullptr;
  call((has_blocks ? MatMPIBAIJGetSeqBAIJ : MatMPIAIJGetSeqAIJ)(readable, &local, &remote, &columns));
  local_.open(backend, local);
  remote_.open(backend, remote);
  if (remote_.block.pattern.entries == 0) remote_.block.pattern.columns = 0;
  ghost_columns_ = {columns, static_cast<std::size_t>(remote_.block.pattern.columns)};
  if (!has_blocks) return;
  PetscInt size = 1;
  call(MatGetBlockSize(readable, &size));
  for (PetscInt k = 0; k < remote_.block.pattern.columns; ++k)
    expanded_ghosts_.push_back(columns[k / size] * size + k % size);
  ghost_columns_ = expanded_ghosts_;
}

void CsrAccess::Block::open(Backend& backend, Mat matrix) {
  backend_ = &backend;
  matrix_ = matrix;
  if (!is_aij(matrix)) return expand_blocks();
  PetscInt rows = 0, columns = 0, count = 0;
  call(MatGetSize(matrix, &rows, &columns));
  block.pattern.rows = narrow(rows, "rows");
  block.pattern.columns = narrow(columns, "columns");

  // PETSc keeps the pattern on the host for every subtype. Restoring frees nothing with these arguments.
  const PetscInt *offsets = nullptr, *indices = nullptr;
  PetscBool has_pattern = PETSC_FALSE;
  call(MatGetRowIJ(matrix, 0, PETSC_FALSE, PETSC_FALSE, &count, &offsets, &indices, &has_pattern));
  if (!has_pattern) throw Error(Error::Kind::unsupported, "the matrix does not give its pattern");
  block.pattern.entries = narrow(offsets[rows], "entries");
  if (!borrow_from_device()) {
    block.pattern.row_offsets = place(offsets, Size{rows} + 1, row_offsets_);
    block.pattern.column_indices = place(indices, block.pattern.entries, column_indices_);
    borrow_from_host();
  }
  call(MatRestoreRowIJ(matrix, 0, PETSC_FALSE, PETSC_FALSE, &count, &offsets, &indices, &has_pattern));
}

void CsrAccess::Block::expand_blocks() {
  const BlockAccess access(*backend_, matrix_);
  const BlockPattern& pattern = access.csr().pattern;
  const char* const label = "rows of a block matrix";
  row_offsets_ = {backend_->runtime, Size{pattern.rows} + 1, label};
  column_indices_ = {backend_->runtime, pattern.entries, label};
  values_ = {backend_->runtime, pattern.entries, label};
  if (pattern.rows == 0) row_offsets_.zero();
  backend_->sparse->expand(access.csr(), row_offsets_.data(), column_indices_.data(), values_.data());
  block = {{pattern.rows, pattern.columns, pattern.entries, row_offsets_.data(), column_indices_.data()},
           values_.data()};
}

void CsrAccess::Block::open(Backend& backend, const Backend& owner, const ResidentBlock& resident) {
  block = resident.csr();
  if (&backend.runtime == &owner.runtime) return;
  const auto move = [&]<class Entry>(const Buffer<Entry>& from, Buffer<Entry>& to) {
    to = Buffer<Entry>(backend.runtime, from.size(), "copy of a gathered matrix");
    owner.device.is_gpu ? owner.runtime.download(to.data(), from.data(), from.bytes())
                        : backend.runtime.upload(to.data(), from.data(), from.bytes());
    return to.data();
  };
  block.pattern.row_offsets = move(resident.row_offsets, row_offsets_);
  block.pattern.column_indices = move(resident.column_indices, column_indices_);
  block.values = move(resident.values, values_);
}

CsrAccess::Block::~Block() {
#if MXP_BORROWS_DEVICE_CSR
  if (is_on_device_) {
    (void)guarded([&] { make_petsc_wait(backend_->runtime); });
    (void)MatSeqAIJCUSPARSERestoreArrayRead(matrix_, &borrowed_values_);
    return;
  }
#endif
  if (borrowed_values_) (void)MatSeqAIJRestoreArrayRead(matrix_, &borrowed_values_);
}

bool CsrAccess::Block::borrow_from_device() {
#if MXP_BORROWS_DEVICE_CSR
  if (!backend_->device.is_gpu || !lives_on_device(matrix_) || block.pattern.entries == 0) return false;
  // MatSeqAIJGetCSRAndMemType() would give the offsets of the nonempty rows alone, where most rows are empty.
  call(MatSeqAIJCUSPARSEGetIJ(matrix_, PETSC_FALSE, &block.pattern.row_offsets, &block.pattern.column_indices));
  call(MatSeqAIJCUSPARSEGetArrayRead(matrix_, &borrowed_values_));
  is_on_device_ = true;
  block.values = from_petsc(borrowed_values_);
  wait_for_petsc(backend_->runtime);
#endif
  return is_on_device_;
}

void CsrAccess::Block::borrow_from_host() {
  call(MatSeqAIJGetArrayRead(matrix_, &borrowed_values_));
  block.values = from_petsc(borrowed_values_);
  if (!backend_->device.is_gpu) return;
  const std::span values(block.values, static_cast<std::size_t>(block.pattern.entries));
  values_ = Buffer<Scalar>(backend_->runtime, values, "copy of a host matrix");
  block.values = values_.data();
  call(MatSeqAIJRestoreArrayRead(matrix_, &borrowed_values_));
  borrowed_values_ = nullptr;
  log_upload(values_.bytes() + row_offsets_.bytes() + column_indices_.bytes());
}

const std::int32_t* CsrAccess::Block::place(const PetscInt* indices, Size count, Buffer<std::int32_t>& copy) const {
#ifdef PETSC_USE_64BIT_INDICES
  const std::vector<std::int32_t> narrowed(indices, indices + count);
#else
  if (!backend_->device.is_gpu) return indices;
  const std::span narrowed(indices, static_cast<std::size_t>(count));
#endif
  copy = Buffer<std::int32_t>(backend_->runtime, narrowed, "copy of a host matrix");
  return copy.data();
}

}  // namespace mxp::petsc
