// A sequential matrix's arrays in back-end memory, with the blocks in which PETSc stores them.
#pragma once

#include <optional>

#include "api/block_csr.hpp"
#include "petsc/access/csr_access.hpp"

namespace mxp::petsc {

/// For BAIJ, the stored triangle of SBAIJ, or the local part of whatever CsrAccess takes, and with its rules.
class BlockAccess {
 public:
  BlockAccess(Backend& backend, Mat matrix);

  const BlockCsr& csr() const { return csr_; }

 private:
  void open_blocks(Backend& backend, Mat matrix);

  BlockCsr csr_;
  std::optional<CsrAccess> scalars_;
  Buffer<std::int32_t> row_offsets_, column_indices_;
  Buffer<Scalar> values_;
};

}  // namespace mxp::petsc
