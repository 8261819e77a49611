// Moves arrays between the host memory of a group's ranks and their leader's back-end memory.
#pragma once

#include <span>

#include "api/device.hpp"
#include "api/runtime.hpp"
#include "petsc/gather/group.hpp"
#include "petsc/gather/shared_memory.hpp"

namespace mxp::petsc {

/// An array passes in rounds through a small buffer in shared memory, which the leader pins once. All ranks fill one
/// half while the other half is on its way to the device. Pinning or even touching memory for the whole array would
/// take several times longer than sending it. Without shared memory, MPI's messages fill the leader's buffer.
class Channel {
 public:
  /// The leader's array is column-major, and each column holds the ranks' parts in their order.
  struct Shape {
    std::span<const Size> parts;
    Size columns = 1;
  };
  /// Writes or reads this rank's part of a column, from entry `first` of that part on. It must not throw.
  template <class Entry>
  using Visit = std::function<void(Size column, Size first, std::span<Entry> entries)>;

  /// Each half of the buffer has `share` bytes for each rank. The default fits a core's L2 cache.
  explicit Channel(const Group& group, std::size_t share = std::size_t{1} << 20);
  Channel(const Channel&) = delete;
  ~Channel();

  /// Collective over all groups. Only leaders use the runtime and the array.
  template <class Entry>
  void gather(Runtime& runtime, Shape shape, Entry* to, const Visit<std::type_identity_t<Entry>>& fill) {
    gather_bytes({runtime, shape, sizeof(Entry), reinterpret_cast<std::byte*>(to), on_bytes(fill)});
  }
  template <class Entry>
  void scatter(Runtime& runtime, Shape shape, const Entry* from, const Visit<const std::type_identity_t<Entry>>& take) {
    auto* const array = reinterpret_cast<std::byte*>(const_cast<Entry*>(from));
    scatter_bytes({runtime, shape, sizeof(Entry), array, on_bytes(take)});
  }

  bool is_shared() const { return shared_.data() != nullptr; }

 private:
  struct Transfer {
    Runtime& runtime;
    Shape shape;
    Size entry_bytes;
    std::byte* array;
    Visit<std::byte> visit;
  };
  class Rounds;

  template <class Entry>
  static Visit<std::byte> on_bytes(const Visit<Entry>& visit) {
    return [&visit](Size column, Size first, std::span<std::byte> bytes) {
      visit(column, first, {reinterpret_cast<Entry*>(bytes.data()), bytes.size() / sizeof(Entry)});
    };
  }
  void gather_bytes(const Transfer& transfer);
  void scatter_bytes(const Transfer& transfer);
  void pin(Runtime& runtime);
  void meet() const;
  std::byte* buffer() const { return is_shared() ? shared_.data() : unshared_.get(); }

  const Group& group_;
  std::size_t half_;
  SharedMemory shared_;
  std::unique_ptr<std::byte[]> unshared_;
  Runtime* pinned_by_ = nullptr;
};

}  // namespace mxp::petsc
