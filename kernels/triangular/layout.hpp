// The storage of rounded triangular factors, which the portable, CUDA and x86 kernels share.
//
// A slice gives one node to each of its lanes, all from one level, and pads them to its longest. Lanes that are left
// over repeat the last node. A node's position is its slice's number times the lanes, plus its lane. Work vectors are
// in the order of the positions. L is solved by ascending slices, and U by descending ones.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/incomplete.hpp"
#include "formats/number.hpp"

namespace mxp::triangular {

using Index = std::int32_t;

/// A step is one block of each lane. Padding is a zero block in the column `origin`, so it needs no test.
struct alignas(16) Slice {
  Index first_step;
  Index steps;
  Index origin;           ///< the least position that the slice refers to
  Index first_high_step;  ///< -1 if all its columns lie within 16 bits of the origin
};

/// L or U, without the diagonal. The values of a step are stored by block column, then lane, then block row.
struct Triangle {
  const Slice* slices = nullptr;
  const std::uint16_t* low = nullptr;   ///< for each step and lane, the low half of its distance from the origin
  const std::uint16_t* high = nullptr;  ///< the high half, for the slices that need one
  void* values = nullptr;

  /// The position that a lane refers to in one step.
  MXP_INLINE Index column(const Slice& slice, Index step, int lanes, int lane) const {
    const Index near = slice.origin + low[(Size{slice.first_step} + step) * lanes + lane];
    return slice.first_high_step < 0 ? near : near + (high[(Size{slice.first_high_step} + step) * lanes + lane] << 16);
  }
};

/// Vector loads may read this many entries past the end of an array of values or scales.
inline constexpr int slack = 8;

struct Factors {
  int node_size = 1;
  int lanes = 1;
  Index slices = 0;
  Index levels = 0;
  Format storage = Format::fp64;

  Triangle lower, upper;
  void* inverses = nullptr;        ///< of D, as one step of each slice, in the type Inverse<Stored>
  float* scales = nullptr;         ///< for each row of each position
  const Index* inputs = nullptr;   ///< for each position, its node of r
  const Index* outputs = nullptr;  ///< and its node of z

  /// The rows in a slice.
  MXP_INLINE int width() const { return lanes * node_size; }
};

template <class Stored>
using Inverse = std::conditional_t<std::is_same_v<Stored, Scalar>, Scalar, Scalar32>;

/// y = L^-1 S r,  x = U^-1 D^-1 y,  z = factor S x,  where S holds the scales.
struct Solve {
  Factors factors;
  Format work;
  bool has_fp32_vectors;  ///< r and z
  const void* r;
  void* z;
  Real factor;
  void* y;  ///< all its bits are set before the first solve, and a kernel that needs that leaves them so
  void* x;

  template <class Work>
  MXP_INLINE Work read(Size i) const {
    if (has_fp32_vectors) return static_cast<const Scalar32*>(r)[i];
    return static_cast<Work>(static_cast<const Scalar*>(r)[i]);
  }
  template <class Work>
  MXP_INLINE void write(Size i, Work value) const {
    if (has_fp32_vectors) {
      static_cast<Scalar32*>(z)[i] = static_cast<Scalar32>(value);
    } else {
      static_cast<Scalar*>(z)[i] = value;
    }
  }
};

template <class Work, class Stored>
MXP_INLINE Work widen(Stored value) {
  return static_cast<Work>(static_cast<Inverse<Stored>>(value));
}

/// Calls visit(Stored{}).
template <class Visit>
auto with_storage(Format storage, const Visit& visit) {
  if (storage == Format::fp16) return visit(ScalarOf<Fp16>{});
  return storage == Format::fp32 ? visit(Scalar32{}) : visit(Scalar{});
}

/// Calls visit(Stored{}, Work{}). This is the closed table of triangular solves.
template <class Visit>
void with_precision(const Solve& solve, const Visit& visit) {
  with_storage(solve.factors.storage, [&](auto stored) {
    solve.work == Format::fp32 ? visit(stored, Inverse<decltype(stored)>{}) : visit(stored, Scalar{});
  });
}

/// Calls visit(std::integral_constant<int, size>{}), with 0 for a size above `most`.
template <int most, class Visit>
auto with_node_size(int size, const Visit& visit) {
  if constexpr (most == 1) {
    return size == 1 ? visit(std::integral_constant<int, 1>{}) : visit(std::integral_constant<int, 0>{});
  } else {
    return size == most ? visit(std::integral_constant<int, most>{}) : with_node_size<most - 1>(size, visit);
  }
}

}  // namespace mxp::triangular
