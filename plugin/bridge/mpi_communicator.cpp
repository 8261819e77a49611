#include "bridge/mpi_communicator.hpp"

#include <cmath>
#include <limits>

#include "bridge/errors.hpp"

namespace mxp::bridge {

MpiCommunicator::MpiCommunicator(MPI_Comm comm) : comm_(comm) { call_mpi(MPI_Comm_size(comm, &size_)); }

void MpiCommunicator::sum(std::span<double> values) { reduce(values, MPI_SUM); }

void MpiCommunicator::maximum(std::span<double> values) {
  for (double& value : values) {
    if (std::isnan(value)) value = std::numeric_limits<double>::infinity();
  }
  reduce(values, MPI_MAX);
}

void MpiCommunicator::together(const std::function<void()>& work) { collectively(comm_, work); }

void MpiCommunicator::reduce(std::span<double> values, MPI_Op operation) const {
  if (size_ == 1) return;
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, operation, comm_));
}

}  // namespace mxp::bridge
