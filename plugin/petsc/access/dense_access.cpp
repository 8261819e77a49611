#include "petsc/access/dense_access.hpp"

#include <algorithm>
#include <limits>

#include "petsc/access/resident_mat.hpp"
#include "petsc/access/streams.hpp"
#include "petsc/runtime/errors.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/placement.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::petsc {
namespace {

bool shares_device_memory(const Backend& backend, Mat matrix) {
  return MXP_PETSC_SHARES_DEVICE_DATA && backend.device.is_gpu && lives_on_device(matrix);
}

/// Calls move(offset in the strided matrix, offset in the packed one, bytes) for each contiguous run.
template <class Move>
void for_each_run(MatrixView<Scalar> strided, const Move& move) {
  if (strided.column_stride == strided.rows) return move(0, 0, strided.rows * strided.columns * sizeof(Scalar));
  for (Size j = 0; j < strided.columns; ++j)
    move(j * strided.column_stride, j * strided.rows, strided.rows * sizeof(Scalar));
}

/// Packs entries into back-end memory.
void fetch(Backend& backend, MatrixView<Scalar> from, bool is_upload, Scalar* to) {
  for_each_run(from, [&](Size strided, Size packed, std::size_t bytes) {
    is_upload ? backend.runtime.upload(to + packed, from.data + strided, bytes)
              : backend.runtime.copy(to + packed, from.data + strided, bytes);
  });
  if (is_upload) log_upload(from.rows * from.columns * sizeof(Scalar));
}

}  // namespace

bool is_dense(Mat matrix) {
  return has_base_type(matrix, MATSEQDENSE, MATMPIDENSE) || is_resident(matrix, ResidentEntries::Kind::dense);
}

Buffer<Scalar> copy_entries(Backend& backend, Mat matrix) {
  Owned<Mat> dense = Owned<Mat>::share(matrix);
  if (!is_dense(matrix)) call(MatConvert(host_aij(matrix), MATDENSE, MAT_INITIAL_MATRIX, dense.out()));
  return DenseAccess(backend, dense, DenseAccess::Mode::read).take_copy();
}

void flag_failure(Mat block) {
  if (ResidentEntries* resident = resident_entries(block)) {
    const std::vector infinities(resident->dense.size(), std::numeric_limits<Scalar>::infinity());
    return resident->backend->runtime.upload(resident->dense.data(), infinities.data(), resident->dense.bytes());
  }
  const PetscInt rows = local_rows_of(block);
  PetscInt columns = 0, stride = 0;
  PetscScalar* entries = nullptr;
  call(MatGetSize(block, nullptr, &columns));
  call(MatDenseGetLDA(block, &stride));
  call(MatDenseGetArrayWrite(block, &entries));
  for (Size j = 0; j < columns; ++j) std::fill_n(entries + j * stride, rows, std::numeric_limits<double>::infinity());
  call(MatDenseRestoreArrayWrite(block, &entries));
}

bool DenseAccess::is_in_place(const Backend& backend, Mat matrix) {
  return !backend.device.is_gpu || shares_device_memory(backend, matrix) || resident_entries(matrix);
}

DenseAccess::DenseAccess(Backend& backend, Mat matrix, Mode mode)
    : backend_(backend), matrix_(matrix), mode_(mode), is_on_device_(shares_device_memory(backend, matrix)) {
  PetscInt rows = 0, columns = 0, stride = 0;
  call(MatGetLocalSize(matrix, &rows, nullptr));
  call(MatGetSize(matrix, nullptr, &columns));
  if (const ResidentEntries* resident = resident_entries(matrix)) {
    if (&resident->backend->runtime != &backend.runtime)
      throw Error(Error::Kind::unsupported, "a gathered dense matrix lies in the memory of another back end");
    borrowed_ = {resident->dense.data(), rows, columns, 1, rows};
    is_on_device_ = backend.device.is_gpu;
    return;
  }
  call(MatDenseGetLDA(matrix, &stride));
  call(borrow());
  borrowed_ = {from_petsc(array_), rows, columns, 1, stride};
  is_open_ = true;
  try {
    if (is_on_device_) wait_for_petsc(backend.runtime);
    if (!is_on_device_ && backend.device.is_gpu && mode != Mode::read_in_place) make_copy();
  } catch (...) {
    (void)give_back();
    throw;
  }
}

DenseAccess::~DenseAccess() {
  if (!is_open_) return;
  if (is_on_device_) (void)guarded([&] { make_petsc_wait(backend_.runtime); });
  (void)give_back();
}

MatrixView<Scalar> DenseAccess::entries() const {
  return copy_.empty() ? borrowed_
                       : MatrixView<Scalar>{copy_.data(), borrowed_.rows, borrowed_.columns, 1, borrowed_.rows};
}

void DenseAccess::close() {
  if (!is_open_) return;
  if (is_on_device_) make_petsc_wait(backend_.runtime);
  if (!copy_.empty() && mode_ == Mode::write) {
    for_each_run(borrowed_, [&](Size strided, Size packed, std::size_t bytes) {
      backend_.runtime.download(borrowed_.data + strided, copy_.data() + packed, bytes);
    });
    log_download(copy_.bytes());
  }
  call(give_back());
}

Buffer<Scalar> DenseAccess::take_copy() {
  if (copy_.empty()) make_copy();
  close();
  return std::move(copy_);
}

void DenseAccess::make_copy() {
  Runtime& runtime = backend_.runtime;
  const Size rows = borrowed_.rows, columns = borrowed_.columns;
  copy_ = Buffer<Scalar>(runtime, rows * columns, "FP64 copy of a dense matrix");
  if (mode_ == Mode::write || copy_.empty()) return;
  fetch(backend_, borrowed_, !is_on_device_ && backend_.device.is_gpu, copy_.data());
}

PetscErrorCode DenseAccess::borrow() {
  auto** readable = const_cast<const PetscScalar**>(&array_);
#if MXP_PETSC_SHARES_DEVICE_DATA
  if (is_on_device_) {
    return mode_ != Mode::write ? MatDenseGetArrayReadAndMemType(matrix_, readable, nullptr)
                                : MatDenseGetArrayWriteAndMemType(matrix_, &array_, nullptr);
  }
#endif
  return mode_ != Mode::write ? MatDenseGetArrayRead(matrix_, readable) : MatDenseGetArrayWrite(matrix_, &array_);
}

PetscErrorCode DenseAccess::give_back() {
  is_open_ = false;
  auto** readable = const_cast<const PetscScalar**>(&array_);
#if MXP_PETSC_SHARES_DEVICE_DATA
  if (is_on_device_) {
    return mode_ != Mode::write ? MatDenseRestoreArrayReadAndMemType(matrix_, readable)
                                : MatDenseRestoreArrayWriteAndMemType(matrix_, &array_);
  }
#endif
  return mode_ != Mode::write ? MatDenseRestoreArrayRead(matrix_, readable)
                              : MatDenseRestoreArrayWrite(matrix_, &array_);
}

}  // namespace mxp::petsc
