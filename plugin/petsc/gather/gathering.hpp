// Whether a solver's ranks hand their rows to leaders, and the steps that it then takes.
#pragma once

#include "petsc/gather/group.hpp"
#include "petsc/runtime/placement.hpp"

namespace mxp::petsc {

class GatheredMat;

/// A member of each solver that can run on the leaders. Its functions are collective, except those that are const.
class Gathering {
 public:
  struct Owner {
    /// All of its report but the placement. If the ranks gather, it is called on leaders alone.
    std::function<Report()> describe;
    /// Repeats the set-up after move_to_cpu().
    std::function<void()> set_up_again;
    /// Lets the leaders collect what else their set-up needs from the members.
    std::function<void(const Group&)> collect;
  };
  struct Request {
    /// Why `auto` should keep off the GPU even if the ranks gather, or null.
    const char* against_gpu = nullptr;
    /// Why the solver cannot be gathered, or null.
    const char* obstacle = nullptr;
    /// It reads one triangle of the matrix, so the leaders must number the rows as PETSc does.
    bool needs_same_order = false;
    /// One rank gets all rows, on any back end and whatever -mxp_gather says.
    bool needs_one_rank = false;
  };
  using SetUp = std::function<void(Mat whole, const Placement& placement)>;

  explicit Gathering(Owner owner = {});
  ~Gathering();

  /// Decides whether to gather, and opens the leaders' back end if so.
  bool choose(Mat matrix, const BackendOptions& options, const Request& request);
  /// The same, and then sends the matrix and has the leaders run `on_leaders`. If that returns false, the caller sets
  /// up on its own ranks, with shortage() as an objection to the GPU.
  bool set_up(Mat matrix, const BackendOptions& options, const Request& request, const SetUp& on_leaders);
  /// Gathers `in`, has the leaders run the function, and scatters `out`. A Vec `out` may be null.
  void apply(Vec in, Vec out, const std::function<void(Vec, Vec)>& on_leaders);
  void apply(Mat in, Mat out, const std::function<void(Mat, Mat)>& on_leaders);
  /// Whether `auto` has another way after this error, which all ranks have caught. If so the owner has been set up
  /// again.
  bool move_to_cpu(const Error& error);
  void reset();

  bool is_active() const { return group_ != nullptr; }
  const std::shared_ptr<Group>& group() const { return group_; }
  /// The leader's on a leader, and the host's on the other ranks.
  const Placement& placement() const { return placement_; }
  bool is_on_gpu() const { return is_on_gpu_; }
  /// What has made `auto` move to the CPU, or null.
  const char* shortage() const { return shortage_.empty() ? nullptr : shortage_.c_str(); }

  /// Where the owner runs: `own` unless the ranks gather. It ends with notes().
  Report describe_placement(const Placement& own) const;
  /// How the ranks gather, or why they have stopped.
  Report notes() const;
  /// What Owner::describe() gives. The members have their leader's, as of the last share_report().
  Report describe_owner() const;
  void share_report();

 private:
  std::shared_ptr<Group> choose_group(MPI_Comm comm, const BackendOptions& options, const Request& request) const;
  bool note_shortage(const Error& error);
  void deactivate();

  Owner owner_;
  std::shared_ptr<Group> group_;
  Placement placement_;
  bool is_on_gpu_ = false, has_shared_memory_ = false, may_move_to_cpu_ = false;
  std::string shortage_;
  std::shared_ptr<GatheredMat> matrix_;
  Report leaders_placement_, leaders_report_;
};

/// As against_gpu(), for ranks that gather.
const char* against_gathering(Mat sparse, const char* host_vectors);

/// The same for a PC that costs several products, such as a multigrid cycle. If the system is large, that outweighs
/// sending the host vectors of a stock KSP to the GPU and back.
const char* against_gathering_costly_pc(Mat sparse, const char* host_vectors);

}  // namespace mxp::petsc
