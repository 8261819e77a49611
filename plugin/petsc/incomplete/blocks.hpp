// The incomplete factors of all of a PC's blocks, as one preconditioner.
#pragma once

#include "petsc/callbacks/plugin_pc.hpp"
#include "petsc/incomplete/factor.hpp"
#include "petsc/incomplete/subdomains.hpp"
#include "petsc/mpi/communicator.hpp"
#include "solvers/incomplete/schwarz.hpp"

namespace mxp::petsc {

/// Collective over the PC's ranks.
class IncompleteBlocks final : public PluginPc {
 public:
  using Factors = std::vector<std::shared_ptr<IncompleteFactor>>;

  explicit IncompleteBlocks(PC pc) : pc_(pc), communicator_(comm_of(pc)) {}

  /// Completes the requests of this rank's blocks, which are a PCASM's subdomains or else runs of its rows. Returns
  /// the first failure among them. On all ranks or on none, the PC then offers this object to the plugin's KSPs.
  incomplete::Failure set_up(Factors factors, const BackendOptions& options);
  /// Withdraws that offer. Not collective.
  void release();

  /// PCApply().
  void apply(Vec r, Vec z, bool transposed);
  Report describe() const;

  const Placement& placement() const override { return placement_; }
  Preconditioner& preconditioner(bool transposed) override;
  bool is_bounded() const override { return false; }
  double flops() const override;

 private:
  incomplete::Overlap* find_overlap(bool transposed);

  PC pc_;
  MpiCommunicator communicator_;
  Placement placement_;
  Factors factors_;
  bool is_usable_ = false;

  std::optional<Subdomains> subdomains_;
  // For the PC and its transpose.
  std::array<std::optional<incomplete::Overlap>, 2> overlaps_;
  std::array<std::optional<incomplete::Schwarz>, 2> preconditioners_;
};

}  // namespace mxp::petsc
