// Reads the levels of a PCMG or PCGAMG.
#pragma once

#include <string>
#include <vector>

#include "petsc/access/mat_stamp.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// PETSc's objects for one level, without references of their own.
struct PcmgLevel {
  Mat a;
  KSP down, up;                    ///< the smoothers, which may be one KSP; `down` is the coarsest level's solver
  Mat interpolation, restriction;  ///< from and to the next coarser level; either may be stored transposed
  int coarse_cycles;
};

/// Why the plugin's cycle cannot replace PETSc's, or null if it can. Collective.
const char* obstacle_to_cycling(PC pc);

/// The finest level comes first. The PC must be set up, and have no obstacle.
std::vector<PcmgLevel> levels_of(PC pc);

/// A text that changes with the type and length of the cycle and of its smoothers. The user can change those without
/// causing a new set-up. Not collective.
std::string cycle_settings_of(PC pc);

/// Whether the finest level's smoother is one that the plugin's cycle has too.
bool smooths_with_jacobi(PC pc);

/// Of all the operators and transfers.
std::vector<MatStamp> stamps_of(const std::vector<PcmgLevel>& levels);

/// An interpolation or a restriction in AIJ format, transposed if that gives it this many rows. Collective.
Owned<Mat> transfer_as_aij(Mat given, PetscInt rows);

}  // namespace mxp::petsc
