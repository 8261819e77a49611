#include "petsc/callbacks/pcmg_reader.hpp"

#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

/// That of the PC `jacobi` if it is given. Otherwise the matrix's, which then only scales the level.
Owned<Vec> inverse_diagonal_of(Mat matrix, PC jacobi) {
  Owned<Vec> ones, inverse;
  call(MatCreateVecs(matrix, jacobi ? ones.out() : nullptr, inverse.out()));
  if (jacobi) {
    call(VecSet(ones, 1));
    call(PCApply(jacobi, ones, inverse));
    return inverse;
  }
  call(MatGetDiagonal(matrix, inverse));
  PetscScalar* entries = nullptr;
  call(VecGetArray(inverse, &entries));
  for (PetscScalar& entry : std::span(entries, local_rows_of(matrix))) entry = entry != 0.0 ? 1.0 / entry : 1.0;
  call(VecRestoreArray(inverse, &entries));
  return inverse;
}

/// Block Jacobi is exact only if one rank has all the rows.
bool solves_exactly(KSP coarse, Mat matrix) {
  PC pc = nullptr;
  call(KSPGetPC(coarse, &pc));
  if (rows_of(matrix) > multigrid::largest_direct_level) return false;
  const bool is_on_one_rank = MpiCommunicator(comm_of(matrix)).any(local_rows_of(matrix) == rows_of(matrix));
  return (is_on_one_rank || !has_type(pc, PCBJACOBI)) && is_direct_solver(coarse);
}

}  // namespace

std::vector<ReadLevel> PcmgReader::read() {
  const std::vector<PcmgLevel> given = levels_of(pc_);
  std::vector<ReadLevel> levels(given.size());
  for (std::size_t k = 0; k < given.size(); ++k) {
    const bool is_coarsest = k + 1 == given.size();
    ReadLevel& level = levels[k];
    level.a = deliver(given[k].a);
    read_smoothers(given[k], is_coarsest, level);
    level.is_solved_exactly = is_coarsest && solves_exactly(given[k].down, given[k].a);
    if (is_coarsest) break;
    level.coarse_cycles = given[k].coarse_cycles;
    level.interpolation = deliver(transfer_as_aij(given[k].interpolation, rows_of(given[k].a)));
    level.restriction = deliver(transfer_as_aij(given[k].restriction, rows_of(given[k + 1].a)));
  }
  return levels;
}

Owned<Mat> PcmgReader::deliver(Mat matrix) {
  if (!group_) return to_aij(matrix, false);
  GatheredMat& gathered = *gathered_.emplace_back(GatheredMat::of(matrix, group_, backend_));
  gathered.follow();
  return group_->is_leader() ? Owned<Mat>::share(gathered.on_leader()) : Owned<Mat>();
}

/// The matrix is the one that was delivered last.
Relaying PcmgReader::relaying_for(Mat matrix) {
  if (group_) {
    return [this, &gathered = *gathered_.back()](const VecRelay::Action& action) {
      return std::ref(relays_.emplace_back(gathered.rows(), gathered.vectors(), GatheredRelay::Reads::both, action));
    };
  }
  return [this, matrix](const VecRelay::Action& action) {
    const auto relay = std::make_shared<VecRelay>(backend_);
    relay->follow(matrix);
    return [relay, action](const Scalar* b, Scalar* x) { relay->update(b, x, action); };
  };
}

/// Gives the level its smoothers and the scaling that they need.
void PcmgReader::read_smoothers(const PcmgLevel& given, bool is_coarsest, ReadLevel& level) {
  const Relaying relay = relaying_for(given.a);
  const std::optional<multigrid::Smoother> down = is_coarsest ? std::nullopt : as_steps(given.down, given.a);
  level.down = down ? *down : as_callback(given.down, pc_, relay);

  if (!is_coarsest && given.up == given.down) {
    level.up = level.down;
  } else if (!is_coarsest) {
    // The level has one scaling, so the steps of both smoothers must divide by the same diagonal.
    const std::optional<multigrid::Smoother> up =
        down && have_same_jacobi(given.down, given.up) ? as_steps(given.up, given.a) : std::nullopt;
    level.up = up ? *up : as_callback(given.up, pc_, relay);
  }

  PC jacobi = nullptr;
  if (down) call(KSPGetPC(given.down, &jacobi));
  level.inverse_diagonal = inverse_diagonal_of(given.a, jacobi);
  if (!group_) return;
  const GatheredLayout& rows = gathered_.back()->rows();
  const Owned<Vec> own = std::exchange(level.inverse_diagonal, group_->is_leader() ? rows.make_vector() : Owned<Vec>());
  rows.gather(own, level.inverse_diagonal);
}

}  // namespace mxp::petsc
