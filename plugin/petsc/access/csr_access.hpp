// An AIJ or BAIJ matrix's rows in back-end memory: in place where they already are there, and through a copy otherwise.
#pragma once

#include <span>
#include <vector>

#include "petsc/runtime/handle.hpp"
#include "solvers/operators/distributed_matrix.hpp"

namespace mxp::petsc {

struct ResidentBlock;

/// Whether it is sequential or MPI AIJ, or a subtype of them.
bool is_aij(Mat matrix);

/// Why to_aij() cannot serve the matrix, or null if it can.
const char* lacks_entries(Mat matrix);

/// The matrix or its transpose as AIJ: the matrix itself where that will do, and otherwise a copy. A resident matrix
/// stays as it is, so PETSc's routines need host_aij().
Owned<Mat> to_aij(Mat matrix, bool transposed);
/// The same for CsrAccess, which reads BAIJ too.
Owned<Mat> to_readable(Mat matrix, bool transposed);

/// Read-only and not collective. The matrix must not be used in any other way meanwhile.
class CsrAccess {
 public:
  CsrAccess(Backend& backend, Mat readable);

  DistributedCsr csr() const { return {local_.block, remote_.block}; }
  /// Whether the values were copied, so that the matrix is free again.
  bool is_copy() const { return local_.is_copy(); }
  /// The global numbers of the remote block's columns, in host memory.
  std::span<const PetscInt> ghost_columns() const { return ghost_columns_; }

 private:
  /// One sequential matrix.
  class Block {
   public:
    Block() = default;
    Block(const Block&) = delete;
    ~Block();

    void open(Backend& backend, Mat matrix);
    void open(Backend& backend, const Backend& owner, const ResidentBlock& resident);
    bool is_copy() const { return !values_.empty(); }

    CsrBlock block;

   private:
    void expand_blocks();
    bool borrow_from_device();
    void borrow_from_host();
    const std::int32_t* place(const PetscInt* indices, Size count, Buffer<std::int32_t>& copy) const;

    Backend* backend_ = nullptr;
    Mat matrix_ = nullptr;
    bool is_on_device_ = false;
    const PetscScalar* borrowed_values_ = nullptr;
    Buffer<std::int32_t> row_offsets_, column_indices_;
    Buffer<Scalar> values_;
  };

  Block local_, remote_;
  std::span<const PetscInt> ghost_columns_;
  std::vector<PetscInt> expanded_ghosts_;
};

}  // namespace mxp::petsc
