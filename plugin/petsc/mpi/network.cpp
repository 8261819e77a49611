#include "petsc/mpi/network.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "petsc/mpi/communicator.hpp"
#include "petsc/mpi/halo.hpp"

namespace mxp::petsc {
namespace {

/// Calls post(data, count, request) for the parts of a message, since MPI counts in 32 bits.
template <class Post>
void post_in_parts(std::span<std::byte> bytes, std::vector<MPI_Request>& requests, const Post& post) {
  constexpr std::size_t longest = std::size_t{1} << 30;
  for (std::size_t first = 0; first < bytes.size(); first += longest) {
    const auto count = static_cast<int>(std::min(longest, bytes.size() - first));
    call_mpi(post(bytes.data() + first, count, &requests.emplace_back(MPI_REQUEST_NULL)));
  }
}

class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(MPI_Comm comm) : comm_(comm), communicator_(comm), is_gpu_aware_(mpi_is_gpu_aware()) {
    call_mpi(MPI_Comm_rank(comm, &rank_));
    communicator_.agree();  // all ranks must take a tag, or none
    call(PetscCommGetNewTag(comm, &tag_));
  }

  Communicator& communicator() override { return communicator_; }
  int rank() const override { return rank_; }
  bool is_gpu_aware() const override { return is_gpu_aware_; }

  void exchange(const std::vector<Message>& outgoing, const std::vector<Message>& incoming) override {
    std::vector<MPI_Request> requests;
    for (const Message& message : incoming) {
      post_in_parts(message.bytes, requests, [&](void* data, int count, MPI_Request* request) {
        return MPI_Irecv(data, count, MPI_BYTE, message.rank, tag_, comm_, request);
      });
    }
    for (const Message& message : outgoing) {
      post_in_parts(message.bytes, requests, [&](void* data, int count, MPI_Request* request) {
        return MPI_Isend(data, count, MPI_BYTE, message.rank, tag_, comm_, request);
      });
    }
    for (MPI_Request& request : requests) call_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }

  /// Open MPI looks first and makes progress afterwards, so it is asked twice.
  bool is_sending(int rank) override {
    int has_begun = 0;
    for (int look = 0; look < 2 && !has_begun; ++look)
      call_mpi(MPI_Iprobe(rank, tag_, comm_, &has_begun, MPI_STATUS_IGNORE));
    return has_begun;
  }

  void gather(Scalar* pieces, std::span<const int> counts) override {
    std::vector<int> offsets(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    call_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPIU_SCALAR, pieces, counts.data(), offsets.data(), MPIU_SCALAR, comm_));
  }
  void sum_and_scatter(Scalar* pieces, std::span<const int> counts) override {
    call_mpi(MPI_Reduce_scatter(MPI_IN_PLACE, pieces, counts.data(), MPIU_SCALAR, MPIU_SUM, comm_));
  }
  std::vector<Envelope> find_senders(const std::vector<Envelope>& outgoing) override {
    std::vector<PetscMPIInt> receivers;
    std::vector<Size> lengths;
    for (const auto& [length, receiver] : outgoing) {
      receivers.push_back(receiver);
      lengths.push_back(length);
    }
    PetscMPIInt count = 0, *senders = nullptr;
    Size* sent_lengths = nullptr;
    call(PetscCommBuildTwoSided(comm_, 1, MPIU_INT64, static_cast<PetscMPIInt>(outgoing.size()), receivers.data(),
                                lengths.data(), &count, &senders, static_cast<void*>(&sent_lengths)));
    std::vector<Envelope> incoming(count);
    for (int k = 0; k < count; ++k) incoming[k] = {sent_lengths[k], senders[k]};
    call(PetscFree(senders));
    call(PetscFree(sent_lengths));
    return incoming;
  }

  Partition partition(Size own) override {
    std::vector<Size> starts(communicator_.size() + 1);
    call_mpi(MPI_Allgather(&own, 1, MPIU_INT64, &starts[1], 1, MPIU_INT64, comm_));
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return {rank_, std::move(starts)};
  }
  std::shared_ptr<Halo> make_halo(Backend& backend, const Partition& owners, std::vector<Size> ghosts) override {
    return petsc::make_halo(backend, comm_, owners, std::move(ghosts));
  }

 private:
  MPI_Comm comm_;
  MpiCommunicator communicator_;
  bool is_gpu_aware_;
  int rank_ = 0;
  int tag_ = 0;
};

}  // namespace

bool mpi_is_gpu_aware() {
  if (!MXP_PETSC_SHARES_DEVICE_DATA) return false;
  PetscBool is_aware = PETSC_FALSE, is_given = PETSC_FALSE;
  call(PetscOptionsGetBool(nullptr, nullptr, "-use_gpu_aware_mpi", &is_aware, &is_given));
  if (!is_given) call(PetscOptionsGetBool(nullptr, nullptr, "-sf_use_gpu_aware_mpi", &is_aware, &is_given));
  if (is_given) return is_aware;
  // Open MPI 4 answers for how it was built, even if the support is switched off.
  const auto* is_switched_on = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support"));
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query && query() == 1 && (!is_switched_on || *is_switched_on);
}

std::unique_ptr<Network> make_network(MPI_Comm comm) { return std::make_unique<MpiNetwork>(comm); }

}  // namespace mxp::petsc
