// The blocks of all the ranks of a group, as one request for factors on their leader.
#pragma once

#include "petsc/gather/matrix.hpp"
#include "petsc/incomplete/factor.hpp"
#include "petsc/incomplete/subdomains.hpp"

namespace mxp::petsc {

using BlockFactors = std::vector<std::shared_ptr<IncompleteFactor>>;

/// Why the ranks' blocks cannot be factored as one, or null. Collective.
const char* obstacle_to_merging(MPI_Comm comm, const BlockFactors& blocks);

/// The merged factors ignore all entries between two blocks, so they are the factors of the blocks.
class MergedBlocks {
 public:
  /// Sends what the leaders need besides `pmat` itself. `subdomains` is null if the blocks do not overlap. Collective.
  void collect(const std::shared_ptr<Group>& group, Backend& backend, Mat pmat, const BlockFactors& blocks,
               const Subdomains* subdomains);

  // For the leaders.

  /// Renews the request. `whole` is their copy of `pmat`.
  const std::shared_ptr<IncompleteFactor>& request(Mat whole);
  /// Null if the blocks do not overlap.
  Mat restriction() const { return restriction_ ? restriction_->on_leader() : nullptr; }
  Mat prolongation() const { return prolongation_->on_leader(); }
  Size count() const { return std::ssize(request_.structure.block_starts); }

 private:
  std::shared_ptr<IncompleteFactor> factor_ = std::make_shared<IncompleteFactor>();
  incomplete::Options request_;
  std::shared_ptr<GatheredMat> blocks_;  ///< null if they are the diagonal blocks of `pmat`
  std::shared_ptr<GatheredMat> restriction_, prolongation_;
};

}  // namespace mxp::petsc
