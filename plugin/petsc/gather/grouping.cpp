#include "petsc/gather/grouping.hpp"

#include <algorithm>

#include "loader/device_scope.hpp"
#include "petsc/mpi/node.hpp"
#include "petsc/runtime/gpu.hpp"

namespace mxp::petsc {
namespace {

using KeptGroups = std::map<std::pair<Sharing, int>, std::shared_ptr<Group>>;

/// An attribute of the communicator, which PETSc frees with the last object on it.
KeptGroups& groups_kept_by(MPI_Comm comm) {
  static int key = MPI_KEYVAL_INVALID;
  if (key == MPI_KEYVAL_INVALID) {
    const auto destroy = [](MPI_Comm, int, void* groups, void*) -> int {
      const loader::DeviceScope device;
      delete static_cast<KeptGroups*>(groups);
      return MPI_SUCCESS;
    };
    call_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destroy, &key, nullptr));
    call(PetscRegisterFinalize([] { return guarded([] { call_mpi(MPI_Comm_free_keyval(&key)); }); }));
  }
  void* groups = nullptr;
  int is_found = 0;
  call_mpi(MPI_Comm_get_attr(comm, key, static_cast<void*>(&groups), &is_found));
  if (!is_found) call_mpi(MPI_Comm_set_attr(comm, key, groups = new KeptGroups));
  return *static_cast<KeptGroups*>(groups);
}

/// The first rank with the same mark.
int first_alike(MPI_Comm comm, std::uint64_t mark) {
  std::vector<std::uint64_t> marks(size_of(comm));
  call_mpi(MPI_Allgather(&mark, 1, MPI_UINT64_T, marks.data(), 1, MPI_UINT64_T, comm));
  return static_cast<int>(std::ranges::find(marks, mark) - marks.begin());
}

/// The identity of the GPU that this rank has or would take. Starting the driver is slow and takes a lock for the whole
/// node, so one rank lists the GPUs for all that see the same ones.
std::optional<std::uint64_t> identify_gpu(MPI_Comm node) {
  const SubCommunicator alike(node, first_alike(node, loader::gpu_visibility()), 0);
  std::vector<std::uint64_t> gpus;
  if (rank_in(alike) == 0) gpus = loader::visible_gpus();
  int count = static_cast<int>(gpus.size());
  call_mpi(MPI_Bcast(&count, 1, MPI_INT, 0, alike));
  if (count == 0) return std::nullopt;
  gpus.resize(count);
  call_mpi(MPI_Bcast(gpus.data(), count, MPI_UINT64_T, 0, alike));
  try {
    const loader::GpuInUse* const own = loader::DeviceScope::gpu();
    return gpus.at(own ? own->ordinal : loader::choose_gpu(gpu_hints(), count, loader::current_gpu()));
  } catch (const std::exception&) {  // place() meets the same fault, and reports it
    return std::nullopt;
  }
}

std::shared_ptr<Group> make_group(MPI_Comm comm, Sharing sharing, int most) {
  MpiCommunicator ranks(comm);
  ranks.agree();  // a rank that has failed waits in a reduction, and would not join a split
  locate_on_node(comm);
  if (sharing == Sharing::communicator) return std::make_shared<Group>(comm, 0);

  const SubCommunicator node(comm, rank_in(MPI_COMM_WORLD));
  const std::optional<std::uint64_t> shared = sharing == Sharing::gpu ? identify_gpu(node) : 0;
  if (ranks.any(!shared)) return nullptr;
  const SubCommunicator sharers(node, first_alike(node, *shared), 0);
  const SubCommunicator run(sharers, most > 0 ? rank_in(sharers) / most : 0, 0);
  int color = rank_in(comm);
  call_mpi(MPI_Bcast(&color, 1, MPI_INT, 0, run));
  return std::make_shared<Group>(comm, color);
}

}  // namespace

std::shared_ptr<Group> find_group(MPI_Comm comm, Sharing sharing, int most) {
  KeptGroups& kept = groups_kept_by(comm);
  const auto found = kept.find({sharing, most});
  return found != kept.end() ? found->second : kept[{sharing, most}] = make_group(comm, sharing, most);
}

}  // namespace mxp::petsc
