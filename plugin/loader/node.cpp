#include "loader/node.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

namespace mxp::loader {
namespace {

/// The number at the start of the first variable that is set.
std::optional<int> number_in(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable)) return std::clamp(std::strtol(value, nullptr, 10), 0L, 1L << 20);
  }
  return std::nullopt;
}

}  // namespace

/// Open MPI, MPICH's Hydra, MVAPICH, Cray's PALS, and last Slurm, under which the others may run.
Node Node::of_this_process() {
  const auto rank = number_in({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                               "PALS_LOCAL_RANKID", "SLURM_LOCALID"});
  const auto ranks = number_in({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                                "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"});
  static const auto cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return {rank, std::max(ranks.value_or(1), 1), cores};
}

int Node::cores_a_rank() const { return std::max(cores / ranks, 1); }

int Node::threads(const char* variable) const {
  const int wanted = std::max(number_in({variable, "OMP_NUM_THREADS"}).value_or(1), 1);
  return ranks == 1 ? wanted : std::min(wanted, cores_a_rank());
}

BlasThreadLimit::BlasThreadLimit() {
  static const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  static const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (!get || !set || (before_ = get()) == 1) return;
  const Node node = Node::of_this_process();
  const int limit = node.threads("OPENBLAS_NUM_THREADS");
  if (node.ranks == 1 || before_ <= limit) return;
  set_ = set;
  set_(limit);
}

BlasThreadLimit::~BlasThreadLimit() {
  if (set_) set_(before_);
}

}  // namespace mxp::loader
