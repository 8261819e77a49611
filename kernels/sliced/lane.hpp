// Where the entries of one lane lie within a slice.
//
// On a CPU the slice is stored step by step, so that a vector register takes one step of many lanes. On a GPU a lane's
// entries lie in packets of four, so that a thread takes them in one load; only the last one to three go step by step.
#pragma once

#include <cstdint>

#include "formats/bits.hpp"
#include "sliced/layout.hpp"

namespace mxp::sliced {

#if defined(__CUDACC__) || defined(__HIPCC__)
inline constexpr bool has_packets = true;
#else
inline constexpr bool has_packets = false;
#endif

MXP_INLINE int packed_steps(int steps) { return has_packets ? steps & ~3 : 0; }

template <class T, int count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Packet {
  T items[count];
};

template <class T>
using Quad = Packet<T, 4>;

/// Loads what a product reads only once, and asks the caches to keep the vector instead.
template <class T>
MXP_INLINE T load_once(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 16) return reinterpret_bits<T>(__ldcs(reinterpret_cast<const uint4*>(address)));
  if constexpr (sizeof(T) == 8) return reinterpret_bits<T>(__ldcs(reinterpret_cast<const uint2*>(address)));
  if constexpr (sizeof(T) == 4) return reinterpret_bits<T>(__ldcs(reinterpret_cast<const unsigned*>(address)));
  if constexpr (sizeof(T) == 2) return reinterpret_bits<T>(__ldcs(reinterpret_cast<const unsigned short*>(address)));
  if constexpr (sizeof(T) == 1) return reinterpret_bits<T>(__ldcs(reinterpret_cast<const unsigned char*>(address)));
#else
  return *address;
#endif
}

/// One of the `breadth` lanes that are interleaved from `first` on. Steps count from where advance() has got to.
template <class T>
class Lane {
 public:
  using Raw = T;

  MXP_INLINE Lane(T* first, int lane, int breadth = lanes)
      : packets_(first + packet_length * lane), back_((packet_length - 1) * lane), breadth_(breadth) {}

  MXP_INLINE void advance(int steps) { packets_ += steps * breadth_; }

  /// The entry of a step that is not packed.
  MXP_INLINE T at(int step) const { return load_once(single(step)); }

  /// The four entries from a packed step on.
  MXP_INLINE Quad<T> quad(int step) const {
    if constexpr (packet_length == 1) {
      return {{at(step), at(step + 1), at(step + 2), at(step + 3)}};
    } else if constexpr (packet_length == 2) {
      const Stored low = load_once(packet(step)), high = load_once(packet(step + 2));
      return {{low.items[0], low.items[1], high.items[0], high.items[1]}};
    } else {
      return load_once(packet(step));
    }
  }

  /// Stores entry(step) for each step.
  template <class Entry>
  MXP_INLINE void fill(int steps, const Entry& entry) const {
    int step = 0;
    for (; packet_length > 1 && step < packed_steps(steps); step += 4) {
      [[maybe_unused]] const T four[]{entry(step), entry(step + 1), entry(step + 2), entry(step + 3)};
      if constexpr (packet_length == 2) {
        *packet(step) = {{four[0], four[1]}};
        *packet(step + 2) = {{four[2], four[3]}};
      } else if constexpr (packet_length == 4) {
        *packet(step) = {{four[0], four[1], four[2], four[3]}};
      }
    }
    for (; step < steps; ++step) *single(step) = entry(step);
  }

 private:
  /// Four wide entries go in several packets, since 16 bytes is the widest coalesced load.
  static constexpr int packet_length = sizeof(T) > 4 ? 16 / sizeof(T) : 4;
  using Stored = Packet<T, packet_length>;

  MXP_INLINE T* single(int step) const { return packets_ - back_ + step * breadth_; }
  MXP_INLINE Stored* packet(int step) const { return reinterpret_cast<Stored*>(packets_ + step * breadth_); }

  T* packets_;
  int back_;
  int breadth_;
};

/// The indices that serve a lane.
template <class T>
MXP_INLINE Lane<T> index_lane(const Layout& layout, const SliceIndices& indices, int lane) {
  return {reinterpret_cast<T*>(layout.indices + indices.first_unit), leader_of(indices.leaders, lane),
          count_bits(indices.leaders)};
}

}  // namespace mxp::sliced
