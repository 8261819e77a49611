// The ranks of a communicator, in groups that each hand their work to a leader.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "petsc/mpi/communicator.hpp"
#include "solvers/report.hpp"

namespace mxp::petsc {

class Channel;

/// Owns a communicator, or holds MPI_COMM_NULL.
class SubCommunicator {
 public:
  /// The ranks that give the same color, in the order of their keys.
  SubCommunicator(MPI_Comm parent, int color, int key);
  /// The ranks that can share memory with this one.
  SubCommunicator(MPI_Comm parent, int key);
  SubCommunicator(const SubCommunicator&) = delete;
  ~SubCommunicator();

  operator MPI_Comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

/// This rank's group. Its first rank is the leader, and the others are its members. Operations are collective over the
/// whole communicator unless they say otherwise.
class Group {
 public:
  /// Work for all ranks, which the leaders can start from inside lead(). All ranks must make their tasks in one order.
  class Task {
   public:
    Task(Group& group, std::function<void()> work);
    Task(const Task&) = delete;
    ~Task() { group_.tasks_.erase(number_); }

    /// Collective over the leaders.
    void operator()() const { group_.run(number_); }

   private:
    Group& group_;
    int number_;
  };

  /// Ranks of one color form a group.
  Group(MPI_Comm all, int color);
  Group(const Group&) = delete;
  ~Group();

  MPI_Comm all() const { return all_; }
  MPI_Comm members() const { return members_; }
  /// MPI_COMM_NULL on the other ranks.
  MPI_Comm leaders() const { return leaders_; }
  bool is_leader() const { return leaders() != MPI_COMM_NULL; }
  int leader_count() const { return leader_count_; }
  /// For each rank of all(), its leader's rank there.
  const std::vector<int>& leader_of_ranks() const { return leader_of_ranks_; }
  /// Made at the first call.
  Channel& channel();

  /// The leaders run `work`, and the others sleep unless it starts a task. An error of one leader is thrown on all
  /// ranks. Calls may be nested, through a task.
  void lead(const std::function<void()>& work);
  /// As Communicator::check_collectively().
  void check(const std::function<void()>& work) const { collectively(all_, work); }

  /// Gives the members their leader's value.
  template <class Value>
  void share(Value& value) const {
    static_assert(std::is_trivially_copyable_v<Value>);
    share_bytes(&value, sizeof value);
  }
  template <class Value>
  void share(std::vector<Value>& values) const {
    std::size_t count = values.size();
    share(count);
    values.resize(count);
    share_bytes(values.data(), count * sizeof(Value));
  }
  void share(Report& report) const;
  /// The ranks' lists in their order on the leader, and nothing on the members.
  template <class Value>
  std::vector<Value> collect(const std::vector<Value>& own) const {
    std::vector<Value> joined;
    collect_bytes(own.data(), own.size(), sizeof(Value), [&](std::size_t count) {
      joined.resize(count);
      return joined.data();
    });
    return joined;
  }

 private:
  void share_bytes(void* data, std::size_t bytes) const;
  void collect_bytes(const void* own, std::size_t count, int bytes_each,
                     const std::function<void*(std::size_t count)>& make_room) const;
  void run(int task);
  void announce(int task) const;
  int await_task() const;
  void conclude(const std::exception_ptr& failure) const;

  MPI_Comm all_;
  SubCommunicator members_, split_of_leaders_;
  /// PETSc's duplicate of that, which its objects reduce on: a leader that has failed must meet the others there.
  MPI_Comm leaders_ = MPI_COMM_NULL;
  std::vector<int> leader_of_ranks_;
  int leader_count_ = 0;
  std::unique_ptr<Channel> channel_;
  std::map<int, std::function<void()>> tasks_;
  int next_task_ = 0;
  std::exception_ptr ended_by_;  ///< an error with which the members have already left lead()
};

}  // namespace mxp::petsc
