#include "petsc/access/resident_mat.hpp"

#include <limits>

#include "petsc/access/csr_access.hpp"
#include "petsc/access/resident_vec.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/attachment.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/scalars.hpp"

namespace mxp::petsc {
namespace {

/// The arrays on which a host copy of a resident matrix is built.
struct HostArrays {
  static constexpr const char* name = "petscmxp_host_arrays";

  struct Block {
    Block() = default;
    Block(const ResidentBlock& block, Size rows) : values(block.values.to_host()) {
      for (auto [from, to] : {std::pair{&block.row_offsets, &offsets}, {&block.column_indices, &columns}}) {
        const std::vector<std::int32_t> narrow = from->to_host();
        to->assign(narrow.begin(), narrow.end());
      }
      offsets.resize(rows + 1);
    }

    std::vector<PetscInt> offsets, columns;
    std::vector<Scalar> values;
  } local, remote;
};

/// The type of a shell's functions differs between releases.
template <class Operation>
Operation operation_of(PetscErrorCode (*)(Mat, MatOperation, Operation));
using ShellOperation = decltype(operation_of(MatShellSetOperation));

template <bool Transposed>
PetscErrorCode multiply_resident(Mat matrix, Vec x, Vec y) {
  return guarded([&] { resident_entries(matrix)->multiply(x, y, Transposed); });
}

PetscErrorCode get_resident_diagonal(Mat matrix, Vec diagonal) {
  return guarded([&] { resident_entries(matrix)->get_diagonal(diagonal); });
}

PetscErrorCode get_resident_info(Mat matrix, MatInfoType type, MatInfo* info) {
  return guarded([&] {
    const ResidentEntries& entries = *resident_entries(matrix);
    auto count = static_cast<double>(entries.local.values.size() + entries.remote.values.size() + entries.dense.size());
    MpiCommunicator ranks(comm_of(matrix));
    if (type != MAT_LOCAL) count = type == MAT_GLOBAL_SUM ? ranks.sum_of(count) : ranks.maximum_of(count);
    *info = {};
    info->nz_used = info->nz_allocated = count;
  });
}

PetscErrorCode create_resident_vectors(Mat matrix, Vec* right, Vec* left) {
  return guarded([&] {
    for (const auto& [vector, owners] : {std::pair{right, column_owners_of(matrix)}, {left, row_owners_of(matrix)}}) {
      if (!vector) continue;
      const Owned<Vec> made =
          make_resident_vector(*resident_entries(matrix)->backend, comm_of(matrix), owners.size(), owners.total());
      call(PetscObjectReference(object(*vector = made)));
    }
  });
}

Owned<Mat> make_resident_shell(Backend& backend, MPI_Comm comm, Size rows, Size local_columns, Size columns) {
  Owned<Mat> shell;
  call(MatCreateShell(comm, static_cast<PetscInt>(rows), static_cast<PetscInt>(local_columns), PETSC_DETERMINE,
                      static_cast<PetscInt>(columns), nullptr, shell.out()));
  attachment<ResidentEntries>(object<Mat>(shell)).backend = &backend;
  const auto set = [&](MatOperation operation, auto* function) {
    call(MatShellSetOperation(shell, operation, reinterpret_cast<ShellOperation>(reinterpret_cast<void*>(function))));
  };
  set(MATOP_MULT, multiply_resident<false>);
  set(MATOP_MULT_TRANSPOSE, multiply_resident<true>);
  set(MATOP_GET_DIAGONAL, get_resident_diagonal);
  set(MATOP_GETINFO, get_resident_info);
  set(MATOP_CREATE_VECS, create_resident_vectors);
  return shell;
}

}  // namespace

ResidentBlock::ResidentBlock(Runtime& runtime, Size row_count, Size column_count, Size entries) {
  constexpr Size most = std::numeric_limits<std::int32_t>::max() - (1 << 17);
  if (std::max({row_count, column_count, entries}) > most) {
    throw Error(Error::Kind::out_of_memory, "a leader may hold ", most,
                " rows and as many entries, and one would hold ", row_count, " and ", entries);
  }
  columns = static_cast<std::int32_t>(column_count);
  row_offsets = {runtime, row_count + 1, "gathered matrix"};
  column_indices = {runtime, entries, "gathered matrix"};
  values = {runtime, entries, "gathered matrix"};
  runtime.zero(row_offsets.data(), sizeof(std::int32_t));
}

CsrBlock ResidentBlock::csr() const {
  CsrBlock block{.values = values.data()};
  block.pattern.rows = static_cast<std::int32_t>(std::max<Size>(row_offsets.size() - 1, 0));
  block.pattern.columns = columns;
  block.pattern.entries = static_cast<std::int32_t>(values.size());
  block.pattern.row_offsets = row_offsets.data();
  block.pattern.column_indices = column_indices.data();
  return block;
}

Owned<Mat> make_resident_matrix(Backend& backend, MPI_Comm comm, Size rows, Size columns) {
  return make_resident_shell(backend, comm, rows, columns, PETSC_DETERMINE);
}

Owned<Mat> make_resident_block(Backend& backend, MPI_Comm comm, Size rows, Size columns) {
  Owned<Mat> block = make_resident_shell(backend, comm, rows, PETSC_DECIDE, columns);
  ResidentEntries& entries = *resident_entries(block);
  entries.kind = ResidentEntries::Kind::dense;
  collectively(comm, [&] { entries.dense = {backend.runtime, rows * columns, "gathered block of vectors"}; });
  return block;
}

ResidentEntries* resident_entries(Mat matrix) {
  return static_cast<ResidentEntries*>(find_composed(object(matrix), ResidentEntries::name));
}

bool is_resident(Mat matrix, ResidentEntries::Kind kind) {
  const ResidentEntries* const entries = resident_entries(matrix);
  return entries && entries->kind == kind;
}

Owned<Mat> host_aij(Mat matrix) {
  if (!is_resident(matrix, ResidentEntries::Kind::sparse)) return to_aij(matrix, false);
  const ResidentEntries& entries = *resident_entries(matrix);
  PetscInt rows = 0, columns = 0, row_block = 1, column_block = 1;
  call(MatGetLocalSize(matrix, &rows, &columns));
  call(MatGetBlockSizes(matrix, &row_block, &column_block));
  HostArrays arrays;
  auto& [local, remote] = arrays;
  collectively(comm_of(matrix), [&] { arrays = {{entries.local, rows}, {entries.remote, rows}}; });
  for (PetscInt& column : remote.columns) column = entries.ghost_columns[column];

  Owned<Mat> aij;
  if (entries.remote.row_offsets.empty()) {
    call(MatCreateSeqAIJWithArrays(comm_of(matrix), rows, columns, local.offsets.data(), local.columns.data(),
                                   to_petsc(local.values.data()), aij.out()));
  } else {
    call(MatCreateMPIAIJWithSplitArrays(comm_of(matrix), rows, columns, PETSC_DETERMINE, PETSC_DETERMINE,
                                        local.offsets.data(), local.columns.data(), to_petsc(local.values.data()),
                                        remote.offsets.data(), remote.columns.data(), to_petsc(remote.values.data()),
                                        aij.out()));
  }
  call(MatSetBlockSizes(aij, row_block, column_block));
  call(MatPropagateSymmetryOptions(matrix, aij));
  attachment<HostArrays>(object<Mat>(aij)) = std::move(arrays);
  return aij;
}

std::vector<Size> first_rows_of_ranks(Mat matrix) {
  const ResidentEntries* const entries = resident_entries(matrix);
  return entries ? entries->first_rows : std::vector<Size>{0, local_rows_of(matrix)};
}

}  // namespace mxp::petsc
