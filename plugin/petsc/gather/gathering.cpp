#include "petsc/gather/gathering.hpp"

#include <algorithm>

#include "api/tuning.hpp"
#include "petsc/access/dense_access.hpp"
#include "petsc/gather/grouping.hpp"
#include "petsc/gather/matrix.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

/// Below this, the ranks' own cores solve a sparse system sooner than the GPU that they share.
constexpr Size least_rows_of_a_member = 2500;

bool is_forced(const BackendOptions& options, const Gathering::Request& request) {
  return options.gather == GatherChoice::always || request.needs_one_rank;
}

}  // namespace

Gathering::Gathering(Owner owner) : owner_(std::move(owner)) {}
Gathering::~Gathering() = default;

std::shared_ptr<Group> Gathering::choose_group(MPI_Comm comm, const BackendOptions& options,
                                               const Request& request) const {
  if (size_of(comm) == 1) return nullptr;
  if (request.needs_one_rank) return find_group(comm, Sharing::communicator, 0);
  const bool must = is_forced(options, request);
  if (options.gather == GatherChoice::never || (!must && (shortage() || request.obstacle))) return nullptr;

  const bool wants_gpu = options.choice == BackendChoice::cuda ||
                         (options.choice == BackendChoice::automatic && !request.against_gpu && !shortage());
  std::shared_ptr<Group> group = wants_gpu ? find_group(comm, Sharing::gpu, options.gather_size) : nullptr;
  if (!group && (must || options.gather_size > 0)) group = find_group(comm, Sharing::node, options.gather_size);
  if (!group || (!must && group->leader_count() == size_of(comm))) return nullptr;

  const char* obstacle = request.obstacle;
  if (request.needs_same_order && !std::ranges::is_sorted(group->leader_of_ranks()))
    obstacle = "the solver reads one triangle of the matrix, and the groups are not runs of ranks";
  if (obstacle && must) throw Error(Error::Kind::unsupported, "-mxp_gather true cannot run: ", obstacle);
  return obstacle ? nullptr : group;
}

bool Gathering::choose(Mat matrix, const BackendOptions& options, const Request& request) {
  std::shared_ptr<Group> group = choose_group(comm_of(matrix), options, request);
  if (group != group_) deactivate();
  if (!group) return false;

  Placement placement;
  group->check([&] { placement = {&host_backend(), "it waits for its leader"}; });
  group->lead([&] { placement = place(group->leaders(), options, shortage() ? shortage() : request.against_gpu); });
  is_on_gpu_ = placement.backend->device.is_gpu;
  group->share(is_on_gpu_);
  if (!is_on_gpu_ && !is_forced(options, request) && options.gather_size == 0) {
    deactivate();
    return false;
  }
  has_shared_memory_ = !MpiCommunicator(group->all()).any(!group->channel().is_shared());
  may_move_to_cpu_ = is_on_gpu_ ? options.choice == BackendChoice::automatic : !is_forced(options, request);
  group_ = std::move(group);
  placement_ = std::move(placement);
  leaders_placement_ = placement_.describe();
  group_->share(leaders_placement_);
  return true;
}

bool Gathering::set_up(Mat matrix, const BackendOptions& options, const Request& request, const SetUp& on_leaders) {
  while (choose(matrix, options, request)) {
    try {
      matrix_ = GatheredMat::of(matrix, group_, *placement_.backend);
      matrix_->renew();
      if (owner_.collect) owner_.collect(*group_);
      group_->lead([&] { on_leaders(matrix_->on_leader(), placement_); });
      share_report();
      return true;
    } catch (const Error& error) {
      if (!note_shortage(error)) throw;
    }
  }
  return false;
}

void Gathering::apply(Vec in, Vec out, const std::function<void(Vec, Vec)>& on_leaders) {
  const GatheredLayout& rows = matrix_->rows();
  Owned<Vec> whole_in, whole_out;
  if (group_->is_leader()) whole_in = rows.make_vector(), whole_out = rows.make_vector();
  rows.gather(in, whole_in);
  group_->lead([&] { on_leaders(whole_in, whole_out); });
  if (out) rows.scatter(whole_out, out);
}

void Gathering::apply(Mat in, Mat out, const std::function<void(Mat, Mat)>& on_leaders) {
  if (!is_dense(in) || !is_dense(out))
    throw Error(Error::Kind::invalid, "Right-hand sides and solutions must be dense matrices");
  const GatheredLayout& rows = matrix_->rows();
  Owned<Mat> whole_in, whole_out;
  group_->lead([&] {
    PetscInt columns = 0;
    call(MatGetSize(in, nullptr, &columns));
    whole_in = make_resident_block(rows.backend(), group_->leaders(), rows.size(), columns);
    whole_out = make_resident_block(rows.backend(), group_->leaders(), rows.size(), columns);
  });
  const auto array_of = [](Mat block) { return block ? resident_entries(block)->dense.data() : nullptr; };
  rows.gather(in, array_of(whole_in));
  group_->lead([&] { on_leaders(whole_in, whole_out); });
  rows.scatter(array_of(whole_out), out);
}

bool Gathering::note_shortage(const Error& error) {
  if (error.kind() != Error::Kind::out_of_memory || !may_move_to_cpu_ || shortage()) return false;
  shortage_ = text("the gathered system does not fit: ", error.what());
  deactivate();
  return true;
}

bool Gathering::move_to_cpu(const Error& error) {
  if (!note_shortage(error)) return false;
  if (owner_.set_up_again) owner_.set_up_again();
  return true;
}

void Gathering::deactivate() {
  matrix_.reset();
  group_.reset();
  placement_ = {};
  leaders_report_ = {};
}

void Gathering::reset() {
  deactivate();
  shortage_.clear();
}

void Gathering::share_report() {
  if (group_->is_leader()) leaders_report_ = owner_.describe();
  group_->share(leaders_report_);
}

Report Gathering::describe_owner() const {
  return is_active() && !group_->is_leader() ? leaders_report_ : owner_.describe();
}

Report Gathering::describe_placement(const Placement& own) const {
  Report report = is_active() ? leaders_placement_ : own.describe();
  report.add(notes());
  return report;
}

Report Gathering::notes() const {
  Report report;
  if (shortage()) {
    report.fall_back("moved to the CPU, since the gathered system does not fit its leader's memory");
    report.set("gather.did_not_fit", true);
  }
  if (!is_active()) return report;
  report.say("gathered: ", group_->leader_of_ranks().size(), " ranks hand their rows to ", group_->leader_count(),
             has_shared_memory_ ? ", through shared memory" : ", in messages, since they cannot share enough memory");
  report.set("gather.leaders", group_->leader_count());
  report.set("gather.transfer", has_shared_memory_ ? "shared_memory" : "messages");
  return report;
}

const char* against_gathering(Mat sparse, const char* host_vectors) {
  if (host_vectors || lives_on_device(sparse)) return host_vectors;
  const Size least = std::max(cuda_tuning.least_sparse_rows, least_rows_of_a_member * size_of(comm_of(sparse)));
  return rows_of(sparse) < least ? "the system is small and in host memory" : nullptr;
}

const char* against_gathering_costly_pc(Mat sparse, const char* host_vectors) {
  return against_gathering(sparse, against_gpu(sparse, nullptr) ? host_vectors : nullptr);
}

}  // namespace mxp::petsc
