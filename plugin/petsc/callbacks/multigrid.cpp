#include "petsc/callbacks/multigrid.hpp"

#include "petsc/access/compressed_mat.hpp"
#include "petsc/callbacks/lapack.hpp"
#include "petsc/callbacks/smoother.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

/// That of the PC `jacobi` if it is given. Otherwise the matrix's, which then only scales the level.
Buffer<Scalar> inverse_diagonal_of(const VectorSpace& space, VecRelay& relay, Mat matrix, PC jacobi) {
  Buffer<Scalar> inverse;
  space.communicator.check_collectively([&] { inverse = space.make_vector("inverse diagonal"); });
  relay.apply_to_ones(inverse.data(), [&](Vec ones, Vec out) -> PetscErrorCode {
    if (jacobi) return PCApply(jacobi, ones, out);
    PetscCall(MatGetDiagonal(matrix, out));
    PetscScalar* entries = nullptr;
    PetscCall(VecGetArray(out, &entries));
    for (Size i = 0; i < space.size; ++i) entries[i] = entries[i] != 0 ? 1 / entries[i] : 1;
    return VecRestoreArray(out, &entries);
  });
  return inverse;
}

/// Gives the level its smoothers and the scaling that they need.
void read_smoothers(PC pc, const PcmgLevel& given, bool is_coarsest, multigrid::Level& level) {
  const auto relay = std::make_shared<VecRelay>(level.space.backend);
  relay->follow(given.a);
  const std::optional<multigrid::Smoother> down = is_coarsest ? std::nullopt : as_steps(given.down, given.a);
  level.down = down ? *down : as_callback(given.down, pc, relay);

  if (!is_coarsest && given.up == given.down) {
    level.up = level.down;
  } else if (!is_coarsest) {
    // The level has one scaling, so the steps of both smoothers must divide by the same diagonal.
    const std::optional<multigrid::Smoother> up =
        down && have_same_jacobi(given.down, given.up) ? as_steps(given.up, given.a) : std::nullopt;
    level.up = up ? *up : as_callback(given.up, pc, relay);
  }

  PC jacobi = nullptr;
  if (down) call(KSPGetPC(given.down, &jacobi));
  level.set_inverse_diagonal(inverse_diagonal_of(level.space, *relay, given.a, jacobi).data());
}

}  // namespace

void PetscMultigrid::follow(const BackendOptions& options, const char* host_vectors, std::optional<Format> format,
                            Format vectors) {
  const std::vector<PcmgLevel> levels = levels_of(pc_);
  const bool is_current = m_ && stamps_of(levels) == stamps_ && cycle_settings_of(pc_) == settings_;
  if (!communicator_.any(!is_current || format != format_ || options != options_)) return;

  const LoggedEvent event(Event::convert);
  claim(nullptr);
  m_.reset();
  for (const PcmgLevel& level : levels) {
    for (KSP smoother : {level.down, level.up}) {
      if (!smoother) continue;
      call(KSPSetUp(smoother));
      call(KSPSetUpOnBlocks(smoother));
    }
  }
  const PcmgLevel& finest = levels.front();
  if (!host_vectors && !(as_steps(finest.down, finest.a) && as_steps(finest.up, finest.a))) {
    host_vectors = "the smoother works on host vectors";
  }
  const Placement placement = place(comm_of(pc_), options, against_gpu(finest.a, host_vectors));
  if (placement.backend != placement_.backend) sources_.clear();
  placement_ = placement;
  m_ = std::make_unique<multigrid::CyclePreconditioner>(read_hierarchy(levels), format, vectors);
  stamps_ = stamps_of(levels);
  settings_ = cycle_settings_of(pc_);
  format_ = format;
  options_ = options;
}

multigrid::Hierarchy PetscMultigrid::read_hierarchy(const std::vector<PcmgLevel>& levels) {
  multigrid::Hierarchy hierarchy;
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const PcmgLevel& given = levels[k];
    const bool is_coarsest = k + 1 == levels.size();
    const VectorSpace space{*placement_.backend, communicator_, local_rows_of(given.a)};
    multigrid::Level& level = hierarchy.emplace_back(space, source_of(3 * k, to_aij(given.a, false)));
    read_smoothers(pc_, given, is_coarsest, level);
    if (!is_coarsest) {
      level.coarse_cycles = given.coarse_cycles;
      level.interpolation = source_of(3 * k + 1, transfer_as_aij(given.interpolation, rows_of(given.a)));
      level.restriction = source_of(3 * k + 2, transfer_as_aij(given.restriction, rows_of(levels[k + 1].a)));
    } else if (level.can_be_inverted() && is_direct_solver(given.down)) {
      level.down = {};
      level.invert(lapack, false);
    }
  }
  return hierarchy;
}

std::shared_ptr<SparseSource> PetscMultigrid::source_of(std::size_t slot, Owned<Mat> aij) {
  if (sources_.size() <= slot) sources_.resize(slot + 1);
  if (!sources_[slot]) sources_[slot] = std::make_shared<MatSource>(*placement_.backend, communicator_);
  sources_[slot]->follow(std::move(aij));
  return sources_[slot];
}

}  // namespace mxp::petsc
