#include "petsc/mpi/communicator.hpp"
#include "formats/scalar.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace mxp::petsc {
namespace {

/// An error that all ranks are throwing.
class SharedError final : public Error {
 public:
  using Error::Error;
};

}  // namespace

/// Every small reduction sends this one message, so that a rank that has failed can join the others' next
/// reduction without knowing which it is.
struct MpiCommunicator::Payload {
  std::array<double, 32 * scalar_parts> sums{};  ///< enough for GMRES(30)
  std::array<double, 3> maxima{};
  int first_failed = std::numeric_limits<int>::max();

  static inline MPI_Datatype type = MPI_DATATYPE_NULL;
  static inline MPI_Op operation = MPI_OP_NULL;

  static void combine(void* from, void* into, int* count, MPI_Datatype*) {  // NOLINT: MPI's signature
    for (int i = 0; i < *count; ++i) {
      const Payload& other = static_cast<const Payload*>(from)[i];
      Payload& total = static_cast<Payload*>(into)[i];
      for (std::size_t k = 0; k < total.sums.size(); ++k) total.sums[k] += other.sums[k];
      for (std::size_t k = 0; k < total.maxima.size(); ++k)
        total.maxima[k] = std::max(total.maxima[k], other.maxima[k]);
      total.first_failed = std::min(total.first_failed, other.first_failed);
    }
  }

  static void define() {
    if (type != MPI_DATATYPE_NULL) return;
    call_mpi(MPI_Type_contiguous(sizeof(Payload), MPI_BYTE, &type));
    call_mpi(MPI_Type_commit(&type));
    call_mpi(MPI_Op_create(combine, true, &operation));
    call(PetscRegisterFinalize([] {
      return guarded([] {
        call_mpi(MPI_Op_free(&operation));
        call_mpi(MPI_Type_free(&type));
      });
    }));
  }
};

MpiCommunicator::MpiCommunicator(MPI_Comm comm) : comm_(comm) { call_mpi(MPI_Comm_size(comm, &size_)); }

int MpiCommunicator::rank() const {
  int own = 0;
  call_mpi(MPI_Comm_rank(comm_, &own));
  return own;
}

void MpiCommunicator::reduce(std::span<double> sums, std::span<double> maxima) {
  std::replace_if(
      maxima.begin(), maxima.end(), [](double value) { return std::isnan(value); }, HUGE_VAL);
  if (size_ == 1) return;
  Payload payload;
  const auto enter = [](std::span<double> values, auto& slots) {
    if (values.size() <= slots.size()) std::copy(values.begin(), values.end(), slots.begin());
  };
  const auto read = [&](std::span<double> values, const auto& slots, MPI_Op operation) {
    if (values.size() <= slots.size()) return void(std::copy_n(slots.begin(), values.size(), values.begin()));
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, operation, comm_));
  };
  enter(sums, payload.sums);
  enter(maxima, payload.maxima);
  reduce_payload(payload, nullptr);
  read(sums, payload.sums, MPI_SUM);
  read(maxima, payload.maxima, MPI_MAX);
}

void MpiCommunicator::run(const std::function<void()>& work, bool shares_every_error) {
  if (size_ == 1) return work();
  Payload payload;
  try {
    work();
  } catch (const SharedError&) {
    throw;
  } catch (...) {
    const Error error = current_error();
    if (!shares_every_error && error.kind() != Error::Kind::out_of_memory) throw;
    reduce_payload(payload, &error);
  }
}

void MpiCommunicator::reduce_payload(Payload& payload, const Error* own) const {
  Payload::define();
  if (own) call_mpi(MPI_Comm_rank(comm_, &payload.first_failed));
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &payload, 1, Payload::type, Payload::operation, comm_));
  if (payload.first_failed >= size_) return;

  struct {
    Error::Kind kind;
    char message[508];
  } failure{own ? own->kind() : Error::Kind::library, {}};
  if (own) std::snprintf(failure.message, sizeof failure.message, "%s", own->what());
  call_mpi(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, payload.first_failed, comm_));
  throw SharedError(failure.kind, failure.message, " (on rank ", payload.first_failed, ")");
}

}  // namespace mxp::petsc
