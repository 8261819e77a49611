#include "petsc/runtime/placement.hpp"

#include <array>
#include <string_view>

#include "api/tuning.hpp"
#include "loader/loader.hpp"
#include "loader/node.hpp"
#include "petsc/access/resident_mat.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/mpi/node.hpp"
#include "petsc/runtime/gpu.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

Process describe_process() {
  const loader::Node& node = loader::this_node();
  Process process{.threads = node.threads(), .cores = node.cores_a_rank()};
  if constexpr (sizeof(PetscBLASInt) == sizeof(int)) process.find_blas = loader::find_loaded_blas;
  return process;
}

loader::GpuAttempt try_gpu(const Process& process, const Settings& settings) {
  if (std::string conflict = gpu_conflict(); !conflict.empty()) return {nullptr, std::move(conflict)};
  return loader::try_cuda_backend(process, settings, gpu_hints());
}

Placement place_locally(const BackendOptions& options, const char* objection) {
  const Process process = describe_process();
  const auto on_host = [&](std::string reason) {
    return Placement{&loader::host_backend(process, options.settings), std::move(reason)};
  };
  if (options.choice == BackendChoice::host) return on_host("-mxp_backend host");
  const bool is_forced = options.choice == BackendChoice::cuda;
  if (!is_forced && objection) return on_host(objection);

  const auto [backend, obstacle] = try_gpu(process, options.settings);
  if (backend) return {backend, is_forced ? "-mxp_backend cuda" : "a GPU is present"};
  if (is_forced) throw Error(Error::Kind::unsupported, "-mxp_backend cuda cannot run: ", obstacle);
  return on_host(obstacle);
}

}  // namespace

Report Placement::describe() const {
  if (!backend) return {{"back end: not yet set up"}, {}};
  const Device& device = backend->device;
  const std::string hardware = device.is_gpu ? text(device.name, ", capability ", device.capability)
                                             : text(device.threads, device.threads == 1 ? " thread" : " threads");
  return {{text("back end: ", backend->name(), " (", hardware, "; ", reason, ")")}, {{"backend", backend->name()}}};
}

Placement place(MPI_Comm comm, const BackendOptions& options, const char* objection) {
  locate_on_node(comm);
  MpiCommunicator ranks(comm);
  Placement placement;
  ranks.check_with_next_reduction([&] { placement = place_locally(options, objection); });

  const Device& own = placement.backend->device;
  std::array<double, 3> maxima{own.is_gpu ? 0.0 : 1.0, 1.0 * own.capability, -1.0 * own.capability};
  ranks.maximum(maxima);
  const bool one_is_on_host = maxima[0] > 0;
  const auto newest = static_cast<int>(maxima[1]), oldest = static_cast<int>(-maxima[2]);
  if (newest == oldest) return placement;

  // Ranks must choose the same formats, and take the same decisions from the same sums.
  BackendOptions common = options;
  common.settings.max_capability = oldest;
  ranks.check_collectively([&] {
    if (own.is_gpu) placement = place_locally(common, one_is_on_host ? "a rank has no GPU" : nullptr);
  });
  return placement;
}

Backend& host_backend() {
  static Backend& backend = loader::host_backend(describe_process(), {});
  return backend;
}

const char* against_gpu(Mat sparse, const char* host_vectors) {
  if (lives_on_device(sparse)) return nullptr;
  if (host_vectors) return host_vectors;
  int ranks = 1;
  call_mpi(MPI_Comm_size(comm_of(sparse), &ranks));
  return rows_of(sparse) / ranks < cuda_tuning.least_sparse_rows ? "the system is small and in host memory" : nullptr;
}

bool lives_on_device(Mat matrix) {
  if (const ResidentEntries* entries = resident_entries(matrix)) return entries->backend->device.is_gpu;
  MatType type = nullptr;
  call(MatGetType(matrix, &type));
  PetscBool is_bound = PETSC_FALSE;
  call(MatBoundToCPU(matrix, &is_bound));
  const std::string_view name = type ? type : "";
  return !is_bound && (name.ends_with("cuda") || name.ends_with("cusparse"));
}

}  // namespace mxp::petsc
