#include "support/ranks.hpp"

#include <unistd.h>

#include <csignal>

#include "api/error.hpp"

namespace mxp::test {
namespace {

std::string last_words;

int greatest_of(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
  return value;
}

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int ranks_in(MPI_Comm comm) {
  int ranks = 1;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

bool is_same_on_all_ranks(int value) { return greatest_of(value) == -greatest_of(-value); }

std::vector<PetscInt> odd_layouts(PetscInt rows) {
  const int rank = rank_in(), ranks = ranks_in();
  if (ranks == 1) return {rows};
  const auto among = [&](int place, int count) { return rows * (place + 1) / count - rows * place / count; };
  return {rank == 0 ? 0 : among(rank - 1, ranks - 1), rank == ranks - 1 ? 0 : among(rank, ranks - 1),
          rank == ranks / 2 ? rows : 0, rank == 0 ? rows - (ranks - 1) : 1};
}

Deadline::Deadline(const std::string& activity) {
  last_words = text("Rank ", rank_in(), " hangs: ", activity, '\n');
  std::signal(SIGALRM, [](int) { _exit(write(STDERR_FILENO, last_words.data(), last_words.size()) > 0 ? 124 : 125); });
  alarm(60);
}

Deadline::~Deadline() { alarm(0); }

int refuse_each_allocation(Backend& backend, const std::function<void()>& attempt,
                           const std::function<void()>& afterwards) {
  // Ranks that share cores or a GPU take long, so they try only some.
  const int ranks = ranks_in(), stride = ranks <= (backend.device.is_gpu ? 1 : 2) ? 1
                                         : backend.device.is_gpu                  ? 8 * ranks - 3
                                                                                  : 2 * ranks + 1;
  Runtime& runtime = backend.runtime;
  for (int trial = 0;; ++trial) {
    const Deadline deadline(text("trial ", trial, " of a lack of memory"));
    int allocations = 0;
    bool has_refused = false;
    runtime.auditor = [&](std::ptrdiff_t bytes, const char* label) {
      if (bytes < 0 || allocations++ != trial * stride || rank_in() != (trial / 8 + 1) % ranks) return;
      has_refused = true;
      last_words += text("The test refused the ", label, '\n');
      throw Error(Error::Kind::out_of_memory, "The test refuses the ", label);
    };
    const std::string error = error_of([&] {
      try {
        attempt();
      } catch (const std::exception&) {
        return PETSC_ERR_MEM;
      }
      return static_cast<decltype(PETSC_ERR_MEM)>(0);
    });
    runtime.auditor = nullptr;
    EXPECT_TRUE(is_same_on_all_ranks(error.empty())) << last_words;
    EXPECT_THAT(error, testing::AnyOf("", testing::HasSubstr("The test refuses")));
    afterwards();
    if (!greatest_of(has_refused) && greatest_of(allocations) <= trial * stride) return trial;
  }
}

}  // namespace mxp::test
