#include "petsc/gather/group.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "petsc/gather/channel.hpp"

namespace mxp::petsc {
namespace {

using namespace std::chrono_literals;

/// Stands for a task's number when the leader's work has ended.
constexpr int no_task = -1;

/// A waiting rank polls for this long, and then sleeps between polls: for an eighth of the time that it has waited, up
/// to the limit. A short wait is thus prolonged by little, and a long one leaves the core to others.
constexpr std::chrono::nanoseconds longest_polling = 100us, longest_sleep = 200us;

}  // namespace

SubCommunicator::SubCommunicator(MPI_Comm parent, int color, int key) {
  call_mpi(MPI_Comm_split(parent, color, key, &comm_));
}

SubCommunicator::SubCommunicator(MPI_Comm parent, int key) {
  call_mpi(MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &comm_));
}

SubCommunicator::~SubCommunicator() {
  if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  call_mpi(MPI_Comm_rank(comm, &rank));
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  call_mpi(MPI_Comm_size(comm, &size));
  return size;
}

Group::Task::Task(Group& group, std::function<void()> work) : group_(group), number_(group.next_task_++) {
  group.tasks_.emplace(number_, std::move(work));
}

Group::Group(MPI_Comm all, int color)
    : all_(all),
      members_(all, color, rank_in(all)),
      split_of_leaders_(all, rank_in(members_) == 0 ? 0 : MPI_UNDEFINED, rank_in(all)),
      leader_of_ranks_(size_of(all)) {
  int leader = rank_in(all);
  share(leader);
  call_mpi(MPI_Allgather(&leader, 1, MPI_INT, leader_of_ranks_.data(), 1, MPI_INT, all));
  for (int rank = 0; rank < size_of(all); ++rank) leader_count_ += leader_of_ranks_[rank] == rank;
  if (leader == rank_in(all)) call(PetscCommDuplicate(split_of_leaders_, &leaders_, nullptr));
}

Group::~Group() {
  if (is_leader() && !PetscFinalizeCalled) (void)PetscCommDestroy(&leaders_);
}

Channel& Group::channel() {
  if (!channel_) channel_ = std::make_unique<Channel>(*this);
  return *channel_;
}

void Group::lead(const std::function<void()>& work) {
  std::exception_ptr failure;
  if (is_leader()) {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    if (ended_by_) std::rethrow_exception(std::exchange(ended_by_, nullptr));
  } else {
    for (int task; (task = await_task()) != no_task;) tasks_.at(task)();
  }
  conclude(failure);
}

/// An error inside a task ends lead() at once on each rank that has it, as an error in a callback does in PETSc. The
/// leader's may pass through PETSc's calls on its way there, which lose the exception, so it is kept.
void Group::run(int task) {
  try {
    try {
      MpiCommunicator(leaders_).agree();  // a leader that has failed waits in a reduction
    } catch (...) {
      conclude(std::current_exception());
    }
    announce(task);
    tasks_.at(task)();
  } catch (...) {
    ended_by_ = std::current_exception();
    throw;
  }
}

void Group::announce(int task) const {
  for (int member = 1; member < size_of(members_); ++member) call_mpi(MPI_Send(&task, 1, MPI_INT, member, 0, members_));
}

/// MPI's own waits spin, and would take the cores that the leader's threads need.
int Group::await_task() const {
  const auto start = std::chrono::steady_clock::now();
  for (int has_arrived = 0;;) {
    call_mpi(MPI_Iprobe(0, 0, members_, &has_arrived, MPI_STATUS_IGNORE));
    if (!has_arrived) call_mpi(MPI_Iprobe(0, 0, members_, &has_arrived, MPI_STATUS_IGNORE));  // after its progress
    if (has_arrived) break;
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited > longest_polling) std::this_thread::sleep_for(std::min(waited / 8, longest_sleep));
  }
  int task = no_task;
  call_mpi(MPI_Recv(&task, 1, MPI_INT, 0, 0, members_, MPI_STATUS_IGNORE));
  return task;
}

/// Releases the members. `failure` is a leader's own.
void Group::conclude(const std::exception_ptr& failure) const {
  std::optional<Error::Kind> kind;
  std::vector<char> message;
  if (is_leader()) {
    try {
      collectively(leaders_, [&] {
        if (failure) std::rethrow_exception(failure);
      });
    } catch (...) {
      const Error error = current_error();
      const std::string_view words = error.what();
      kind = error.kind();
      message.assign(words.begin(), words.end());
    }
    announce(no_task);
  }
  share(kind);
  if (!kind) return;
  share(message);
  throw Error(*kind, std::string_view(message.data(), message.size()));
}

void Group::share_bytes(void* data, std::size_t bytes) const {
  call_mpi(MPI_Bcast(data, static_cast<int>(bytes), MPI_BYTE, 0, members_));
}

void Group::collect_bytes(const void* own, std::size_t count, int bytes_each,
                          const std::function<void*(std::size_t)>& make_room) const {
  const int own_count = static_cast<int>(count);
  std::vector<int> counts(size_of(members_)), starts(counts.size() + 1);
  call_mpi(MPI_Gather(&own_count, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, members_));
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  void* joined = nullptr;
  check([&] { joined = make_room(starts.back()); });
  MPI_Datatype type = MPI_DATATYPE_NULL;
  call_mpi(MPI_Type_contiguous(bytes_each, MPI_BYTE, &type));
  call_mpi(MPI_Type_commit(&type));
  call_mpi(MPI_Gatherv(own, own_count, type, joined, counts.data(), starts.data(), type, 0, members_));
  call_mpi(MPI_Type_free(&type));
}

/// Sends the lines, the fallbacks, and then each key and its value, as strings that end in a null character.
void Group::share(Report& report) const {
  std::vector<char> packed;
  const auto pack = [&](const std::string& word) { packed.insert(packed.end(), word.data(), &word[word.size()] + 1); };
  std::ranges::for_each(report.lines, pack);
  std::ranges::for_each(report.fallbacks, pack);
  for (const auto& [key, value] : report.properties) pack(key), pack(value);
  std::array counts{report.lines.size(), report.fallbacks.size()};
  share(counts);
  share(packed);
  if (is_leader()) return;

  report = {};
  const char* next = packed.data();
  const auto unpack = [&] { return std::string(std::exchange(next, next + std::string_view(next).size() + 1)); };
  std::generate_n(std::back_inserter(report.lines), counts[0], unpack);
  std::generate_n(std::back_inserter(report.fallbacks), counts[1], unpack);
  while (next != packed.data() + packed.size()) {
    std::string& value = report.properties[unpack()];
    value = unpack();
  }
}

}  // namespace mxp::petsc
