// A rank's rows of a sparse matrix, as they lie in its leader's matrix.
#pragma once

#include "petsc/access/csr_access.hpp"
#include "petsc/access/resident_mat.hpp"
#include "petsc/gather/layout.hpp"

namespace mxp::petsc {

/// Ghost columns that belong to the group join the rank's own in the leader's local block, and the others form its
/// remote block. The merged arrays are never stored here: the channel takes them piece by piece from PETSc's.
class MergedRows {
 public:
  /// Collective, like the two functions.
  MergedRows(const GatheredLayout& rows, const GatheredLayout& columns, const CsrAccess& own);

  /// Allocates the leader's blocks, and fills their patterns. `to` is null on the other ranks.
  void send_pattern(const CsrAccess& own, ResidentEntries* to);
  void send_values(const CsrAccess& own, ResidentEntries* to) const;

 private:
  /// The entries that this rank's remote block gives to one of the leader's blocks.
  struct Contribution {
    std::vector<std::int32_t> sources;   ///< their places in the remote block, in their new order
    std::vector<std::int32_t> row_ends;  ///< in `sources`; needed for the pattern alone
    std::vector<Size> parts;             ///< all the entries that each rank of the group has in the leader's block
  };

  void number_ghosts(std::span<const PetscInt> ghosts);
  void split_remote_block(const DistributedCsr& own);
  void count_entries(Size own_entries, Contribution& block) const;
  void send_offsets(const Contribution& block, const std::int32_t* own_offsets, ResidentBlock* to) const;
  template <class Entry, class Own, class Ghost>
  void send_entries(Entry* local, Entry* remote, const Own& own, const Ghost& ghost) const;

  const GatheredLayout &rows_, &columns_;
  Group& group_;
  Size own_first_;                         ///< this rank's first column in the leader's local block
  std::vector<PetscInt> group_ghosts_;     ///< the columns of the leader's remote block
  std::vector<std::int32_t> new_columns_;  ///< of each ghost, in the block that it joins
  std::vector<bool> is_in_group_;
  Contribution local_, remote_;
  std::vector<Size> places_;  ///< of local_.sources, among this rank's entries of the leader's local block
};

}  // namespace mxp::petsc
