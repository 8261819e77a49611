// The solvers' reductions, over a PETSc object's communicator.
#pragma once

#include "bridge/errors.hpp"
#include "parallel/communicator.hpp"

namespace mxp::bridge {

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm comm);

  int size() const override { return size_; }
  void reduce(std::span<double> sums, std::span<double> maxima) override;
  void together(const std::function<void()>& work) override { run(work, true); }
  void throughout(const std::function<void()>& work) override { run(work, false); }

 private:
  struct Ballot;

  void run(const std::function<void()>& work, bool shares_every_error);
  /// Throws the error of the first rank that has one.
  void cast(Ballot& ballot, const Error* own) const;

  MPI_Comm comm_;
  int size_ = 1;
};

inline void collectively(MPI_Comm comm, const std::function<void()>& work) { MpiCommunicator(comm).together(work); }

/// guarded() for a collective operation of an object, which ends on all ranks if one runs out of memory.
template <class Handle>
PetscErrorCode guarded_on_all(Handle object, const std::function<void()>& body,
                              const CallSite& site = CallSite()) noexcept {
  return guarded([&] { MpiCommunicator(comm_of(object)).throughout(body); }, site);
}

}  // namespace mxp::bridge
