#include "petsc/callbacks/multigrid.hpp"

#include "petsc/access/vector_access.hpp"
#include "petsc/callbacks/lapack.hpp"
#include "petsc/callbacks/pcmg_reader.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

PetscMultigrid::PetscMultigrid(PC pc)
    : pc_(pc),
      gathering_({.describe = [this] { return m_ ? m_->describe(true) : Report{}; },
                  .set_up_again = [this] { rebuild(); },
                  .collect = [this](const Group&) { read(*gathering_.placement().backend, gathering_.group()); }}),
      communicator_(comm_of(pc)) {}

PetscMultigrid::~PetscMultigrid() = default;

void PetscMultigrid::follow(const BackendOptions& options, const char* host_vectors, std::optional<Format> format,
                            Format vectors) {
  const bool is_current = stamps_of(levels_of(pc_)) == stamps_ && cycle_settings_of(pc_) == settings_;
  if (!MpiCommunicator(comm_of(pc_)).any(!is_current || format != format_ || options != options_)) return;
  options_ = options;
  host_vectors_ = host_vectors;
  format_ = format;
  vectors_ = vectors;
  rebuild();
}

void PetscMultigrid::rebuild() {
  const LoggedEvent event(Event::convert);
  claim(nullptr);
  stamps_.clear();
  m_.reset();
  const std::vector<PcmgLevel> levels = levels_of(pc_);
  for (const PcmgLevel& level : levels) {
    for (KSP smoother : {level.down, level.up}) {
      if (!smoother) continue;
      call(KSPSetUp(smoother));
      call(KSPSetUpOnBlocks(smoother));
    }
  }
  const PcmgLevel& finest = levels.front();
  const bool has_own_smoother = as_steps(finest.down, finest.a) && as_steps(finest.up, finest.a);
  const char* const on_host = has_own_smoother ? nullptr : "the smoother works on host vectors";
  const Gathering::Request request{.against_gpu =
                                       on_host ? on_host : against_gathering_costly_pc(finest.a, host_vectors_)};
  if (!gathering_.set_up(finest.a, options_, request, [&](Mat, const Placement& placement) { build(placement); })) {
    const char* const objection =
        gathering_.shortage() ? gathering_.shortage() : against_gpu(finest.a, host_vectors_ ? host_vectors_ : on_host);
    const Placement placement = place(comm_of(pc_), options_, objection);
    read(*placement.backend, nullptr);
    build(placement);
  }
  levels_.clear();
  stamps_ = stamps_of(levels);
  settings_ = cycle_settings_of(pc_);
}

/// The earlier reader goes last, so that gathered matrices with new values keep their patterns.
void PetscMultigrid::read(Backend& backend, std::shared_ptr<Group> group) {
  m_.reset();
  levels_.clear();
  auto reader = std::make_unique<PcmgReader>(pc_, backend, std::move(group));
  levels_ = reader->read();
  MPI_Comm builders = levels_.front().a ? comm_of<Mat>(levels_.front().a) : MPI_COMM_NULL;
  if (std::exchange(builders_, builders) != builders || &backend != placement_.backend) sources_.clear();
  reader_ = std::move(reader);
}

void PetscMultigrid::build(const Placement& placement) {
  placement_ = placement;
  communicator_ = MpiCommunicator(builders_);
  multigrid::Hierarchy hierarchy;
  for (std::size_t slot = 0; ReadLevel & given : levels_) {
    const VectorSpace space{*placement_.backend, communicator_, local_rows_of(given.a)};
    multigrid::Level& level = hierarchy.emplace_back(space, source_of(slot++, std::move(given.a)));
    Buffer<Scalar> inverse_diagonal;
    copy_from(space.backend, given.inverse_diagonal, space.provide(inverse_diagonal, "inverse diagonal"));
    level.set_inverse_diagonal(inverse_diagonal.data());
    level.down = std::move(given.down);
    level.up = std::move(given.up);
    level.coarse_cycles = given.coarse_cycles;
    if (given.interpolation) {
      level.interpolation = source_of(slot++, std::move(given.interpolation));
      level.restriction = source_of(slot++, std::move(given.restriction));
    } else if (given.is_solved_exactly && level.can_be_inverted()) {
      level.down = {};
      level.invert(lapack, false);
    }
  }
  m_ = std::make_unique<multigrid::CyclePreconditioner>(std::move(hierarchy), format_, vectors_);
}

std::shared_ptr<SparseSource> PetscMultigrid::source_of(std::size_t slot, Owned<Mat> aij) {
  if (sources_.size() <= slot) sources_.resize(slot + 1);
  if (!sources_[slot]) sources_[slot] = std::make_shared<MatSource>(*placement_.backend, communicator_);
  sources_[slot]->follow(std::move(aij));
  return sources_[slot];
}

}  // namespace mxp::petsc
