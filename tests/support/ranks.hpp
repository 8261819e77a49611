// Helpers for tests on several ranks: layouts, communicators, and faults on one rank.
#pragma once

#include "support/petsc.hpp"

namespace mxp::test {

int rank_in(MPI_Comm comm = PETSC_COMM_WORLD);
int ranks_in(MPI_Comm comm = PETSC_COMM_WORLD);
bool is_same_on_all_ranks(int value);

/// This rank's rows under layouts that leave the first rank, the last, or all but one without any, and a skewed one.
std::vector<PetscInt> odd_layouts(PetscInt rows);

/// The even ranks of the world, or the odd ones, in reverse order.
class HalfTheWorld {
 public:
  HalfTheWorld() { MPI_Comm_split(PETSC_COMM_WORLD, rank_in() % 2, -rank_in(), &comm_); }
  HalfTheWorld(const HalfTheWorld&) = delete;
  ~HalfTheWorld() { MPI_Comm_free(&comm_); }
  operator MPI_Comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// Ends the program if its scope lasts a minute, as one that hangs does.
class Deadline {
 public:
  explicit Deadline(const std::string& activity);
  Deadline(const Deadline&) = delete;
  ~Deadline();
};

/// Runs `attempt` again and again, each time refusing a later one of the back end's allocations on one rank, until it
/// needs no more. It may throw as ok() does, and then must on all ranks and for that reason. `afterwards` runs after
/// each attempt, with all the memory that it wants. Returns how many were refused.
int refuse_each_allocation(Backend& backend, const std::function<void()>& attempt,
                           const std::function<void()>& afterwards);

}  // namespace mxp::test
