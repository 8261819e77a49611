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
#else
  return *address;
#endif
}

/// One of the `breadth` lanes that are interleaved from `first` on.
template <class T>
struct Lane {
  using Raw = T;
  using Pair = Packet<T, 2>;

  T* first;
  int lane;
  int breadth = lanes;

  /// The entry of a step that is not packed.
  MXP_INLINE T at(int step) const { return load_once(first + step * breadth + lane); }

  /// The packet that starts at the step. Doubles go in two halves, since 16 bytes is the widest coalesced load.
  MXP_INLINE Quad<T> quad(int step) const {
    if constexpr (sizeof(T) == 8) {
      const Pair low = load_once(packet<Pair>(step)), high = load_once(packet<Pair>(step + 2));
      return {{low.items[0], low.items[1], high.items[0], high.items[1]}};
    } else {
      return load_once(packet<Quad<T>>(step));
    }
  }

  /// Stores entry(step) for each step.
  template <class Entry>
  MXP_INLINE void fill(int steps, const Entry& entry) const {
    int step = 0;
    for (; step < packed_steps(steps); step += 4) {
      const Quad<T> four{{entry(step), entry(step + 1), entry(step + 2), entry(step + 3)}};
      if constexpr (sizeof(T) == 8) {
        *packet<Pair>(step) = {{four.items[0], four.items[1]}};
        *packet<Pair>(step + 2) = {{four.items[2], four.items[3]}};
      } else {
        *packet<Quad<T>>(step) = four;
      }
    }
    for (; step < steps; ++step) first[step * breadth + lane] = entry(step);
  }

 private:
  template <class P>
  MXP_INLINE P* packet(int step) const {
    return reinterpret_cast<P*>(first + step * breadth) + lane;
  }
};

/// The indices that serve a lane.
template <class T>
MXP_INLINE Lane<T> index_lane(const Layout& layout, const SliceIndices& indices, int lane) {
  return {reinterpret_cast<T*>(layout.indices + indices.first_unit), leader_of(indices.leaders, lane),
          count_bits(indices.leaders)};
}

}  // namespace mxp::sliced
