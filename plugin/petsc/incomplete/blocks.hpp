// The incomplete factors of all of a PC's blocks, as one preconditioner.
#pragma once

#include "petsc/callbacks/plugin_pc.hpp"
#include "petsc/gather/gathering.hpp"
#include "petsc/incomplete/merged_blocks.hpp"
#include "petsc/mpi/communicator.hpp"
#include "solvers/incomplete/schwarz.hpp"

namespace mxp::petsc {

/// Collective over the PC's ranks. If they gather, their leaders hold the factors.
class IncompleteBlocks final : public PluginPc {
 public:
  explicit IncompleteBlocks(PC pc);

  /// Completes the requests of this rank's blocks, which are a PCASM's subdomains or else runs of its rows. Returns
  /// the first failure among them. On all ranks or on none, the PC then offers this object to the plugin's KSPs.
  incomplete::Failure set_up(BlockFactors blocks, const BackendOptions& options);
  /// Withdraws that offer. Not collective.
  void release();
  /// Also frees what the next set-up could have reused.
  void reset();

  /// PCApply().
  void apply(Vec r, Vec z, bool transposed);
  Report describe() const;

  const Placement& placement() const override { return placement_; }
  Preconditioner& preconditioner(bool transposed) override;
  bool has_transpose() const override { return !gathering_.is_active() || !has_overlap(); }
  bool is_bounded() const override { return false; }
  double flops() const override;
  Gathering* gathering() override { return &gathering_; }

 private:
  incomplete::Failure complete();
  incomplete::Failure complete_on(const Placement& placement, Mat matrix, BlockFactors factors);
  bool has_overlap() const { return subdomains_ && !subdomains_->is_trivial(); }
  incomplete::Overlap* find_overlap(bool transposed);
  Report describe_factors() const;

  PC pc_;
  BlockFactors blocks_;
  BackendOptions options_;
  bool is_usable_ = false;
  Gathering gathering_;
  std::optional<MergedBlocks> merged_;

  // Of the ranks that apply the factors: all, or the leaders.
  MpiCommunicator communicator_;
  Placement placement_;
  Size rows_ = 0;
  BlockFactors factors_;

  std::optional<Subdomains> subdomains_;
  // For the PC and its transpose.
  std::array<std::optional<incomplete::Overlap>, 2> overlaps_;
  std::array<std::optional<incomplete::Schwarz>, 2> preconditioners_;
};

}  // namespace mxp::petsc
