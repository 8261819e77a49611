#include "petsc/gather/channel.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "parallel/local_work.hpp"

namespace mxp::petsc {
namespace {

/// This many cores fill a bus. With more ranks each has a smaller share, so that the buffer fits the 64 MiB of shared
/// memory that a container has by default.
constexpr int most_full_shares = 16;

}  // namespace

/// A round takes as many whole columns as fit a half of the buffer, or else an equal length from each part of one
/// column. The pieces lie in the half as they do in the array, without gaps.
class Channel::Rounds {
 public:
  Rounds(const Channel& channel, const Transfer& transfer)
      : channel_(channel),
        transfer_(transfer),
        parts_(transfer.shape.parts),
        rank_(rank_in(channel.group_.members())),
        rows_(std::reduce(parts_.begin(), parts_.end())),
        longest_(std::ranges::max(parts_)),
        bytes_(parts_.size()),
        offsets_(parts_.size() + 1) {
    const Size room = static_cast<Size>(channel.half_) / transfer.entry_bytes;
    length_ = rows_ <= room ? longest_ : room / std::ssize(parts_);
    width_ = rows_ <= room ? room / std::max<Size>(rows_, 1) : 1;
    count_ = rows_ == 0 ? 0 : (transfer.shape.columns + width_ - 1) / width_ * rounds_of_a_column();
  }

  Size count() const { return count_; }

  /// Calls the transfer's function on this rank's pieces.
  void visit(Size round) {
    select(round);
    for (Size k = 0; k < columns_ && bytes_[rank_] > 0; ++k)
      transfer_.visit(column_ + k, first_, {piece(k, rank_), static_cast<std::size_t>(bytes_[rank_])});
  }

  /// Does with messages what shared memory would have done.
  void exchange(Size round, bool to_leader) {
    select(round);
    MPI_Comm comm = channel_.group_.members();
    for (Size k = 0; k < columns_; ++k) {
      void* const own = rank_ == 0 ? MPI_IN_PLACE : piece(k, rank_);
      call_mpi(to_leader ? MPI_Gatherv(own, bytes_[rank_], MPI_BYTE, piece(k, 0), bytes_.data(), offsets_.data(),
                                       MPI_BYTE, 0, comm)
                         : MPI_Scatterv(piece(k, 0), bytes_.data(), offsets_.data(), MPI_BYTE, own, bytes_[rank_],
                                        MPI_BYTE, 0, comm));
    }
  }

  /// Queues the leader's copies between the buffer and the array.
  void copy(Size round, bool to_array) {
    select(round);
    const auto move = [&](std::byte* in_buffer, Size entry, Size bytes) {
      std::byte* const in_array = transfer_.array + entry * transfer_.entry_bytes;
      transfer_.runtime.copy(to_array ? in_array : in_buffer, to_array ? in_buffer : in_array, bytes);
    };
    Size entry = column_ * rows_ + first_;
    if (length_ >= longest_) return move(half_, entry, columns_ * offsets_.back());
    for (int rank = 0; rank < std::ssize(parts_); entry += parts_[rank++]) {
      if (bytes_[rank] > 0) move(piece(0, rank), entry, bytes_[rank]);
    }
  }

 private:
  Size rounds_of_a_column() const { return (longest_ + length_ - 1) / length_; }
  std::byte* piece(Size column, int rank) const { return half_ + column * offsets_.back() + offsets_[rank]; }

  void select(Size round) {
    half_ = channel_.buffer() + round % 2 * channel_.half_;
    column_ = round / rounds_of_a_column() * width_;
    columns_ = std::min(width_, transfer_.shape.columns - column_);
    first_ = round % rounds_of_a_column() * length_;
    for (std::size_t rank = 0; rank < parts_.size(); ++rank) {
      bytes_[rank] = static_cast<int>(std::clamp<Size>(parts_[rank] - first_, 0, length_) * transfer_.entry_bytes);
      offsets_[rank + 1] = offsets_[rank] + bytes_[rank];
    }
  }

  const Channel& channel_;
  const Transfer& transfer_;
  std::span<const Size> parts_;
  int rank_;
  Size rows_, longest_;
  Size length_, width_, count_;  ///< the most entries of a part and the most columns in a round, and the rounds

  // Of the selected round.
  std::byte* half_ = nullptr;
  Size column_ = 0, columns_ = 0, first_ = 0;
  std::vector<int> bytes_, offsets_;
};

Channel::Channel(const Group& group, std::size_t share)
    : group_(group),
      half_(share * std::min(size_of(group.members()), most_full_shares)),
      shared_(group.members(), 2 * half_) {
  group.check([&] {
    if (!is_shared()) unshared_ = std::make_unique_for_overwrite<std::byte[]>(2 * half_);
  });
}

Channel::~Channel() {
  if (pinned_by_) pinned_by_->unpin(buffer());
}

void Channel::pin(Runtime& runtime) {
  if (group_.is_leader() && !pinned_by_ && runtime.pin(buffer(), 2 * half_)) pinned_by_ = &runtime;
}

void Channel::meet() const {
  std::atomic_thread_fence(std::memory_order_release);
  call_mpi(MPI_Barrier(group_.members()));
  std::atomic_thread_fence(std::memory_order_acquire);
}

void Channel::gather_bytes(const Transfer& transfer) {
  pin(transfer.runtime);
  Rounds rounds(*this, transfer);
  LocalWork device;
  const auto wait_for_copies = [&] {
    if (group_.is_leader()) device.attempt([&] { transfer.runtime.synchronize(); });
  };
  for (Size round = 0; round < rounds.count(); ++round) {
    rounds.visit(round);
    if (round > 0) wait_for_copies();  // which frees the half that the ranks fill next
    is_shared() ? meet() : rounds.exchange(round, true);
    if (group_.is_leader()) device.attempt([&] { rounds.copy(round, true); });
  }
  wait_for_copies();
  MpiCommunicator all(group_.all());
  device.share_errors(all);  // no rank reuses the buffer before this
}

void Channel::scatter_bytes(const Transfer& transfer) {
  pin(transfer.runtime);
  Rounds rounds(*this, transfer);
  LocalWork device;
  const auto fetch = [&](Size round) {
    if (group_.is_leader() && round < rounds.count()) device.attempt([&] { rounds.copy(round, false); });
  };
  fetch(0);
  for (Size round = 0; round < rounds.count(); ++round) {
    if (group_.is_leader()) device.attempt([&] { transfer.runtime.synchronize(); });
    is_shared() ? meet() : rounds.exchange(round, false);
    fetch(round + 1);
    rounds.visit(round);
  }
  MpiCommunicator all(group_.all());
  device.share_errors(all);
}

}  // namespace mxp::petsc
