// What multigrid needs to know of a system beyond its entries, and a file of the matrix does not say.
#pragma once

#include "files/files.hpp"
#include "solve/system.hpp"

namespace mxp::tool {

/// The size of a node, and the vectors that the operator nearly annihilates.
class NearNullSpace {
 public:
  /// Reads the source's files for a matrix of this size. `declared_block_size` is what the matrix's own file says.
  NearNullSpace(const Source& source, std::int64_t size, int declared_block_size);

  int block_size() const { return block_size_; }
  /// How many vectors attach_to() gives the matrix.
  int vectors() const;
  /// Collective.
  void attach_to(Mat matrix) const;

 private:
  void read_coordinates(const Source& source, std::int64_t size);
  Owned<MatNullSpace> rigid_body_modes(Mat matrix) const;
  Owned<MatNullSpace> orthonormal_basis(Mat matrix) const;

  int block_size_;
  std::vector<Scalar> points_;  ///< interlaced
  files::Table given_;
  std::string file_;  ///< of the given vectors
};

/// 2 or 3 if most rows come in runs of that length with the same columns, as in elasticity. Otherwise 1.
int apparent_block_size(const problems::Csr<std::int32_t>& matrix);

}  // namespace mxp::tool
