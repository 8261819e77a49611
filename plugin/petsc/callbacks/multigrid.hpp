// The hierarchy of a PCMG or PCGAMG, under the plugin's cycle.
#pragma once

#include "petsc/access/mat_source.hpp"
#include "petsc/callbacks/pcmg.hpp"
#include "petsc/callbacks/plugin_pc.hpp"
#include "petsc/gather/gathering.hpp"
#include "petsc/mpi/communicator.hpp"
#include "solvers/multigrid/cycle/preconditioner.hpp"

namespace mxp::petsc {

class PcmgReader;
struct ReadLevel;

/// Its operations are collective. The PC must be set up, and have no obstacle_to_cycling().
class PetscMultigrid final : public PluginPc {
 public:
  explicit PetscMultigrid(PC pc);
  ~PetscMultigrid() override;

  /// Rebuilds the low-precision copy of the hierarchy if anything that it was made from has changed. `format` and
  /// `vectors` are as for CyclePreconditioner, and `host_vectors` is as for against_gpu().
  void follow(const BackendOptions& options, const char* host_vectors, std::optional<Format> format, Format vectors);

  PC pc() const { return pc_; }
  const Placement& placement() const override { return placement_; }
  /// There is no transposed cycle.
  Preconditioner& preconditioner(bool) override { return *m_; }
  bool has_transpose() const override { return false; }
  bool is_bounded() const override { return m_->is_bounded(); }
  double flops() const override { return m_->flops(); }
  Gathering* gathering() override { return &gathering_; }
  Report describe_placement() const { return gathering_.describe_placement(placement_); }
  Report describe() const { return gathering_.describe_owner(); }

 private:
  void rebuild();
  void read(Backend& backend, std::shared_ptr<Group> group);
  void build(const Placement& placement);
  std::shared_ptr<SparseSource> source_of(std::size_t slot, Owned<Mat> aij);

  PC pc_;
  Gathering gathering_;
  std::unique_ptr<PcmgReader> reader_;
  std::vector<ReadLevel> levels_;  ///< from reading until building
  MPI_Comm builders_ = MPI_COMM_NULL;
  MpiCommunicator communicator_;  ///< of those
  const char* host_vectors_ = nullptr;
  Format vectors_ = Format::fp64;
  BackendOptions options_;
  Placement placement_;
  std::optional<Format> format_;
  std::vector<MatStamp> stamps_;
  std::string settings_;
  std::vector<std::shared_ptr<MatSource>> sources_;  ///< three for each level; they keep their sparse layouts
  std::unique_ptr<multigrid::CyclePreconditioner> m_;
};

}  // namespace mxp::petsc
