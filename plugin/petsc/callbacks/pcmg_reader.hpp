// Reads the levels of a PCMG or PCGAMG for the ranks that build the plugin's cycle: all of them, or their leaders.
#pragma once

#include <list>

#include "petsc/callbacks/pcmg.hpp"
#include "petsc/callbacks/smoother.hpp"
#include "petsc/gather/matrix.hpp"

namespace mxp::petsc {

/// Its Mats and its Vec are null on the members of a group.
struct ReadLevel {
  Owned<Mat> a, interpolation, restriction;  ///< as to_aij() gives them
  Owned<Vec> inverse_diagonal;
  multigrid::Smoother down, up;
  int coarse_cycles = 1;
  bool is_solved_exactly = false;  ///< by `down`, on the coarsest level
};

/// It must outlive the levels, since it holds what the leaders' matrices and callbacks refer to.
class PcmgReader {
 public:
  /// `group` is null unless the ranks gather.
  PcmgReader(PC pc, Backend& backend, std::shared_ptr<Group> group)
      : pc_(pc), backend_(backend), group_(std::move(group)) {}

  /// The finest level comes first. Collective.
  std::vector<ReadLevel> read();

 private:
  Owned<Mat> deliver(Mat matrix);
  Relaying relaying_for(Mat matrix);
  void read_smoothers(const PcmgLevel& given, bool is_coarsest, ReadLevel& level);

  PC pc_;
  Backend& backend_;
  std::shared_ptr<Group> group_;
  std::vector<std::shared_ptr<GatheredMat>> gathered_;
  std::list<GatheredRelay> relays_;
};

}  // namespace mxp::petsc
