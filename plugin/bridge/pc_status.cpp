#include "bridge/pc_status.hpp"

#include <petsc/private/pcimpl.h>

#include <limits>

#include "bridge/errors.hpp"

namespace mxp::bridge {

bool share_failure(PC pc) {
  int reason = pc->failedreason == PC_SETUP_ERROR ? std::numeric_limits<int>::max() : pc->failedreason;
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &reason, 1, MPI_INT, MPI_MAX, comm_of(pc)));
  pc->failedreason = reason == std::numeric_limits<int>::max() ? PC_SETUP_ERROR : static_cast<PCFailedReason>(reason);
  return reason != PC_NOERROR;
}

void refuse_diagonal_scaling([[maybe_unused]] PC pc) {
#if PETSC_VERSION_LT(3, 26, 0)
  PetscBool is_scaled = PETSC_FALSE;
  call(PCGetDiagonalScale(pc, &is_scaled));
  if (is_scaled) throw Error(Error::Kind::unsupported, "PCSetDiagonalScale() is not supported");
#endif
}

}  // namespace mxp::bridge
