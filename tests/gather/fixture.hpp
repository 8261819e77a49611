// What the tests of gathering share. All their ranks run on one node, with at most one GPU among them.
#pragma once

#include <sys/resource.h>

#include <csignal>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {

inline constexpr const char* hermitian_problem = has_complex_scalars ? "magnetic" : "diffusion7";

/// Makes it impossible to create shared memory, as a full /dev/shm does.
class NoSharedMemory {
 public:
  NoSharedMemory() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  NoSharedMemory(const NoSharedMemory&) = delete;
  ~NoSharedMemory() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// The world with its even ranks first, so that neighbours in the job are not neighbours here.
class ShuffledWorld {
 public:
  ShuffledWorld() { MPI_Comm_split(PETSC_COMM_WORLD, 0, rank_in() % 2, &comm_); }
  ShuffledWorld(const ShuffledWorld&) = delete;
  ~ShuffledWorld() { MPI_Comm_free(&comm_); }
  operator MPI_Comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

class GatherTest : public KrylovTest {
 protected:
  /// One group, and with three or more ranks several.
  static std::vector<int> group_sizes() { return ranks_in() > 2 ? std::vector{0, 2} : std::vector{0}; }
  static std::string in_groups_of(int size) { return text("-mxp_gather true -mxp_gather_size ", size, ' '); }
  /// The property that says how many leaders such groups have. One rank has nothing to gather.
  static std::string leaders_for(int size, int ranks = ranks_in()) {
    return text("gather.leaders=", ranks == 1 ? "" : text(size == 0 ? 1 : (ranks + size - 1) / size));
  }

 private:
  Deadline deadline_{"a test of gathering"};
};

/// Gathering has no kernels of its own.
#define MXP_ON_EVERY_DEVICE(Suite)                                                                                 \
  INSTANTIATE_TEST_SUITE_P(On, Suite,                                                                              \
                           ::testing::Values(Target{false, Kernels::automatic}, Target{true, Kernels::automatic}), \
                           [](const auto& instance) { return instance.param.name(); })

}  // namespace mxp::test
