// The solvers' reductions, over a PETSc object's communicator.
#pragma once

#include "bridge/versions.hpp"
#include "parallel/communicator.hpp"

namespace mxp::bridge {

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm comm);

  int size() const override { return size_; }
  void sum(std::span<double> values) override;
  void maximum(std::span<double> values) override;
  void together(const std::function<void()>& work) override;

 private:
  void reduce(std::span<double> values, MPI_Op operation) const;

  MPI_Comm comm_;
  int size_ = 1;
};

}  // namespace mxp::bridge
