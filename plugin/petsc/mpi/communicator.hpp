// The solvers' reductions, over a PETSc object's communicator.
#pragma once

#include "parallel/communicator.hpp"
#include "petsc/runtime/errors.hpp"

namespace mxp::petsc {

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm comm);

  int size() const override { return size_; }
  int rank() const override;
  void reduce(std::span<double> sums, std::span<double> maxima) override;
  void check_collectively(const std::function<void()>& work) override {
    run(work, true);
    agree();
  }
  void check_with_next_reduction(const std::function<void()>& work) override { run(work, true); }
  void check_memory_collectively(const std::function<void()>& work) override {
    run(work, false);
    agree();
  }

 private:
  struct Payload;

  void run(const std::function<void()>& work, bool shares_every_error);
  /// `own` is this rank's error, or null. Throws on all ranks the error of the first that has one.
  void reduce_payload(Payload& payload, const Error* own) const;

  MPI_Comm comm_;
  int size_ = 1;
};

inline void collectively(MPI_Comm comm, const std::function<void()>& work) {
  MpiCommunicator(comm).check_collectively(work);
}

/// guarded() for a collective operation of an object, which ends on all ranks if one runs out of memory.
template <class Handle>
PetscErrorCode guarded_on_all(Handle object, const std::function<void()>& body,
                              const CallSite& site = CallSite()) noexcept {
  return guarded([&] { MpiCommunicator(comm_of(object)).check_memory_collectively(body); }, site);
}

}  // namespace mxp::petsc
