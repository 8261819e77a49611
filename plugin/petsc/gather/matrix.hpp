// The leaders' copy of a user's matrix.
#pragma once

#include <array>

#include "petsc/access/mat_stamp.hpp"
#include "petsc/gather/merged_rows.hpp"
#include "petsc/gather/relay.hpp"

namespace mxp::petsc {

/// The leaders get a resident Mat with the entries, if the user's has any that can be read. Its MatMult() and the
/// removal of its null spaces are the user's own, run by all ranks, so no residual rests on the copy. They work only
/// inside Group::lead(). The functions here are collective.
class GatheredMat {
 public:
  /// The solvers that use one matrix share its copy, which goes with the last of them.
  static std::shared_ptr<GatheredMat> of(Mat matrix, const std::shared_ptr<Group>& group, Backend& backend);
  GatheredMat(Mat matrix, const std::shared_ptr<Group>& group, Backend& backend);

  /// Sends the entries if PETSc's state counter says that they have changed.
  void follow();
  /// Sends them in any case, with the near null space, as the set-up of a PC needs.
  void renew();
  /// Sends a sparse matrix again to see whether it was changed through a pointer that the application has kept, which
  /// the counter misses. If so, every follow() sends it from now on.
  bool has_changed_silently();

  /// Null on the other ranks. A new pattern gives a new Mat.
  Mat on_leader() const { return whole_; }
  const GatheredLayout& rows() const { return rows_; }
  GatheredRelay::Vectors& vectors() { return vectors_; }

 private:
  /// Tells whether a pattern is new. PETSc's counters cannot, since they restart in a matrix that replaces another.
  struct PatternHashes {
    std::array<std::uint64_t, 4> of_arrays{};
    std::vector<PetscInt> ghosts;

    bool operator==(const PatternHashes&) const = default;
  };

  bool send_entries();
  void send_sparse_entries();
  void send_dense_entries();
  std::array<std::uint64_t, 2> hash_values() const;
  void send_near_null_space();
  void make_whole(ResidentEntries::Kind kind);
  void copy_attributes();
  ResidentEntries* entries() const { return whole_ ? resident_entries(whole_) : nullptr; }

  Owned<Mat> matrix_;
  GatheredLayout rows_, columns_;
  Group& group_;
  GatheredRelay::Vectors vectors_;
  GatheredRelay product_, transposed_product_, diagonal_, null_space_removal_, left_null_space_removal_;

  std::optional<MatStamp> stamp_;  ///< of the entries that the leaders have
  bool trusts_state_ = true;
  std::array<std::uint64_t, 2> value_hashes_{};
  std::optional<ResidentEntries::Kind> kind_;
  PatternHashes pattern_;
  std::optional<MergedRows> merged_;
  Owned<Mat> whole_;
};

}  // namespace mxp::petsc
