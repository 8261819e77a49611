#include "petsc/callbacks/pcmg.hpp"

#include <petsc/private/pcmgimpl.h>

#include "petsc/access/compressed_mat.hpp"
#include "petsc/callbacks/smoother.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

// PETSc has no getters for some of these fields, and two of its getters create a second smoother as a side effect.
const PC_MG& data_of(PC pc) { return *static_cast<const PC_MG*>(pc->data); }

std::vector<const PC_MG_Levels*> private_levels_of(PC pc) {
  const PC_MG& data = data_of(pc);
  return {std::reverse_iterator(data.levels + data.nlevels), std::reverse_iterator(data.levels)};
}

Mat operator_of(const PC_MG_Levels& level) {
  Mat matrix = level.A;
  if (!matrix) call(KSPGetOperators(level.smoothd, &matrix, nullptr));
  return matrix;
}

bool is_maij(Mat matrix) { return has_type(matrix, MATSEQMAIJ, MATMPIMAIJ); }

const char* local_obstacle(PC pc) {
  const PC_MG& data = data_of(pc);
  if (!data.levels || data.nlevels < 2) return "the hierarchy has one level";
  if (data.am != PC_MG_MULTIPLICATIVE || data.cyclesperpcapply != 1) return "the cycle is not one V or W";
  for (const PC_MG_Levels* level : private_levels_of(pc)) {
    int comparison = MPI_UNEQUAL;
    if (level->smoothd) call_mpi(MPI_Comm_compare(comm_of(pc), comm_of(level->smoothd), &comparison));
    if (comparison != MPI_IDENT && comparison != MPI_CONGRUENT) return "a level has a communicator of its own";
    if (level->level == 0) continue;
    if (level->cr || level->residual != PCMGResidualDefault) return "a level has a residual function of its own";
    if (obstacle_to_compression(operator_of(*level))) return "a level's operator has no entries";
    for (Mat transfer : {level->interpolate, level->restrct}) {
      if (!transfer || (!is_maij(transfer) && obstacle_to_compression(transfer))) return "a transfer has no entries";
    }
  }
  return obstacle_to_compression(operator_of(*data.levels[0])) ? "a level's operator has no entries" : nullptr;
}

}  // namespace

const char* obstacle_to_cycling(PC pc) {
  const char* local = local_obstacle(pc);
  return MpiCommunicator(comm_of(pc)).any(local) && !local ? "a level has a communicator of its own" : local;
}

bool smooths_with_jacobi(PC pc) {
  PC smoother = nullptr;
  call(KSPGetPC(private_levels_of(pc).front()->smoothd, &smoother));
  return has_type(smoother, PCJACOBI);
}

std::string cycle_settings_of(PC pc) {
  if (!data_of(pc).levels) return {};
  std::string settings = text(data_of(pc).am, ' ', data_of(pc).cyclesperpcapply);
  for (const PC_MG_Levels* level : private_levels_of(pc)) {
    settings += text(' ', level->cycles, level->residual == PCMGResidualDefault);
    for (KSP smoother : {level->smoothd, level->smoothu}) {
      if (smoother) settings += shape_of(smoother);
    }
  }
  return settings;
}

std::vector<PcmgLevel> levels_of(PC pc) {
  std::vector<PcmgLevel> levels;
  for (const PC_MG_Levels* level : private_levels_of(pc)) {
    const int coarse_cycles = level->level <= 1 ? 1 : static_cast<int>(level->cycles);
    levels.push_back(
        {operator_of(*level), level->smoothd, level->smoothu, level->interpolate, level->restrct, coarse_cycles});
  }
  return levels;
}

std::vector<MatStamp> stamps_of(const std::vector<PcmgLevel>& levels) {
  std::vector<MatStamp> stamps;
  for (const PcmgLevel& level : levels) {
    Mat pmat = nullptr;
    call(KSPGetOperators(level.down, nullptr, &pmat));
    for (Mat matrix : {level.a, pmat, level.interpolation, level.restriction}) {
      if (matrix) stamps.emplace_back(matrix);
    }
  }
  return stamps;
}

Owned<Mat> transfer_as_aij(Mat given, PetscInt rows) {
  Owned<Mat> matrix = Owned<Mat>::share(given);
  if (is_maij(given)) call(MatConvert(given, MATAIJ, MAT_INITIAL_MATRIX, matrix.out()));
  return to_aij(matrix, rows_of(matrix) != rows);
}

}  // namespace mxp::petsc
