#include "bridge/extended_rows.hpp"

#include <algorithm>
#include <limits>

#include "bridge/mpi_communicator.hpp"

namespace mxp::bridge {
namespace {

struct HostRows {
  std::vector<std::int32_t> offsets, columns;
  std::vector<double> values;
};

/// For each row that this rank owns, how many entries the ranks will add to it.
std::vector<PetscInt> count_entries(MPI_Comm comm, const HostRows& part, const Numbering& rows) {
  Owned<Vec> counts;
  call(VecCreateMPI(comm, rows.owned(), PETSC_DETERMINE, counts.out()));
  std::vector<PetscInt> places(part.offsets.size() - 1);
  std::vector<double> lengths(places.size());
  for (std::int32_t i = 0; i < std::ssize(places); ++i) {
    places[i] = rows.global(i);
    lengths[i] = part.offsets[i + 1] - part.offsets[i];
  }
  call(VecSetValues(counts, static_cast<PetscInt>(places.size()), places.data(), lengths.data(), ADD_VALUES));
  call(VecAssemblyBegin(counts));
  call(VecAssemblyEnd(counts));
  const PetscScalar* sums = nullptr;
  call(VecGetArrayRead(counts, &sums));
  std::vector<PetscInt> result(sums, sums + rows.owned());
  call(VecRestoreArrayRead(counts, &sums));
  return result;
}

/// Rows that only have entries of this rank's own get exactly the room that they need.
void preallocate(Mat matrix, const HostRows& part, const Numbering& rows, const Numbering& columns) {
  std::vector<PetscInt> local = count_entries(comm_of(matrix), part, rows), remote = local;
  PetscLayout row_layout = nullptr, column_layout = nullptr;
  PetscInt top = 0, bottom = 0, left = 0, right = 0, width = 0;
  call(MatGetLayouts(matrix, &row_layout, &column_layout));
  for (PetscLayout layout : {row_layout, column_layout}) call(PetscLayoutSetUp(layout));
  call(PetscLayoutGetRange(row_layout, &top, &bottom));
  call(PetscLayoutGetRange(column_layout, &left, &right));
  call(PetscLayoutGetSize(column_layout, &width));
  for (std::int32_t i = 0; i + 1 < std::ssize(part.offsets); ++i) {
    const PetscInt row = rows.global(i);
    for (std::int32_t k = part.offsets[i]; k < part.offsets[i + 1] && row >= top && row < bottom; ++k) {
      const PetscInt column = columns.global(part.columns[k]);
      --(column >= left && column < right ? remote : local)[row - top];
    }
  }
  for (PetscInt& count : local) count = std::min(count, right - left);
  for (PetscInt& count : remote) count = std::min(count, width - (right - left));
  call(MatMPIAIJSetPreallocation(matrix, 0, local.data(), 0, remote.data()));
}

/// Their offsets continue from `start`, and lack the first.
HostRows fetch(Mat whole, std::span<const PetscInt> wanted, Size start, Numbering& numbering) {
  PetscInt width = 0;
  Owned<IS> rows, columns;
  call(MatGetSize(whole, nullptr, &width));
  call(ISCreateGeneral(PETSC_COMM_SELF, static_cast<PetscInt>(wanted.size()), wanted.data(), PETSC_COPY_VALUES,
                       rows.out()));
  call(ISCreateStride(PETSC_COMM_SELF, width, 0, 1, columns.out()));
  const IS row_set = rows, column_set = columns;  // NOLINT(misc-misplaced-const): PETSc takes arrays of them
  Mat* fetched = nullptr;
  call(MatCreateSubMatrices(whole, 1, &row_set, &column_set, MAT_INITIAL_MATRIX, &fetched));

  HostRows result;
  std::vector<std::pair<std::int32_t, double>> entries;
  for (PetscInt i = 0; i < std::ssize(wanted); ++i) {
    PetscInt length = 0;
    const PetscInt* places = nullptr;
    const PetscScalar* values = nullptr;
    call(MatGetRow(*fetched, i, &length, &places, &values));
    entries.clear();
    for (PetscInt k = 0; k < length; ++k) entries.emplace_back(numbering.local(places[k]), values[k]);
    call(MatRestoreRow(*fetched, i, &length, &places, &values));
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, value] : entries) {
      result.columns.push_back(column);
      result.values.push_back(value);
    }
    result.offsets.push_back(static_cast<std::int32_t>(start + std::ssize(result.columns)));
  }
  call(MatDestroySubMatrices(1, &fetched));
  return result;
}

template <class T>
Buffer<T> concatenate(Runtime& runtime, const Buffer<T>& head, const std::vector<T>& tail) {
  Buffer<T> both(runtime, head.size() + std::ssize(tail), "rows of the neighbouring ranks");
  if (!head.empty()) runtime.copy(both.data(), head.data(), head.bytes());
  if (!tail.empty()) runtime.upload(both.data() + head.size(), tail.data(), tail.size() * sizeof(T));
  return both;
}

}  // namespace

std::int32_t Numbering::local(PetscInt global) {
  if (global >= first_ && global < first_ + made_) return static_cast<std::int32_t>(global - first_);
  const auto [place, is_new] = places_.try_emplace(global, size());
  if (is_new) foreign_.push_back(global);
  return place->second;
}

Owned<Mat> assemble(MPI_Comm comm, const OwnedCsr& part, const Numbering& rows, const Numbering& columns) {
  const HostRows host{part.row_offsets.to_host(), part.column_indices.to_host(), part.values.to_host()};
  Owned<Mat> sum;
  call(MatCreate(comm, sum.out()));
  call(MatSetSizes(sum, rows.owned(), columns.owned(), PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetType(sum, MATMPIAIJ));
  preallocate(sum, host, rows, columns);
  std::vector<PetscInt> places;
  for (std::int32_t i = 0; i < part.rows; ++i) {
    places.clear();
    for (std::int32_t k = host.offsets[i]; k < host.offsets[i + 1]; ++k)
      places.push_back(columns.global(host.columns[k]));
    const PetscInt row = rows.global(i);
    call(MatSetValues(sum, 1, &row, static_cast<PetscInt>(places.size()), places.data(),
                      host.values.data() + host.offsets[i], ADD_VALUES));
  }
  call(MatAssemblyBegin(sum, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(sum, MAT_FINAL_ASSEMBLY));
  return sum;
}

OwnedCsr extend(Backend& backend, const OwnedCsr& own, Mat whole, std::span<const PetscInt> wanted,
                Numbering& columns) {
  const HostRows more = fetch(whole, wanted, own.column_indices.size(), columns);
  OwnedCsr all{static_cast<std::int32_t>(own.rows + std::ssize(wanted)), columns.size()};
  collectively(comm_of(whole), [&] {
    if (own.column_indices.size() + std::ssize(more.columns) > std::numeric_limits<std::int32_t>::max()) {
      throw Error(Error::Kind::unsupported, "a prolongator has over 2^31 - 1 entries on one rank; use more ranks");
    }
    all.row_offsets = concatenate(backend.runtime, own.row_offsets, more.offsets);
    all.column_indices = concatenate(backend.runtime, own.column_indices, more.columns);
    all.values = concatenate(backend.runtime, own.values, more.values);
  });
  return all;
}

}  // namespace mxp::bridge
