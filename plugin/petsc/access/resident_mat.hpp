// Mats whose entries stay in back-end memory, even with a PETSc that knows no GPU.
#pragma once

#include <functional>

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "api/csr.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

struct ResidentBlock {
  ResidentBlock() = default;
  /// The first offset is 0, and all else is uninitialised.
  ResidentBlock(Runtime& runtime, Size row_count, Size column_count, Size entries);

  CsrBlock csr() const;

  std::int32_t columns = 0;
  Buffer<std::int32_t> row_offsets, column_indices;
  Buffer<Scalar> values;
};

/// A resident Mat is a shell, whose entries CsrAccess or DenseAccess use in place.
struct ResidentEntries {
  static constexpr const char* name = "petscmxp_resident_entries";
  enum class Kind { none, sparse, dense };

  Backend* backend = nullptr;
  Kind kind = Kind::none;
  ResidentBlock local, remote;  ///< as in DistributedCsr
  std::vector<PetscInt> ghost_columns;
  Buffer<Scalar> dense;  ///< packed
  std::vector<Size> first_rows;

  std::function<void(Vec x, Vec y, bool transposed)> multiply;
  bool has_replaced_product = false;
  std::function<void(Vec)> get_diagonal;
};

/// It has these local sizes, no entries yet, and resident vectors. Collective.
Owned<Mat> make_resident_matrix(Backend& backend, MPI_Comm comm, Size rows, Size columns);
/// A dense one with room for its entries, of which `columns` is the global number. Collective.
Owned<Mat> make_resident_block(Backend& backend, MPI_Comm comm, Size rows, Size columns);

/// Null for any other Mat.
ResidentEntries* resident_entries(Mat matrix);
bool is_resident(Mat matrix, ResidentEntries::Kind kind);

/// A sparse matrix as PETSc's own AIJ, for PETSc's routines. Only a resident one needs more than to_aij(). Collective.
Owned<Mat> host_aij(Mat matrix);

/// The local row at which each of the application's ranks starts, and then the number of local rows. A leader's matrix
/// holds the rows of several.
std::vector<Size> first_rows_of_ranks(Mat matrix);

}  // namespace mxp::petsc
