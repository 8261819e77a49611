// Operations on vectors of FP32 or FP64 entries. Every pointer is to back-end memory.
#pragma once

#include <cstdint>
#include <functional>

#include "api/device.hpp"
#include "formats/scalar.hpp"

namespace mxp {

/// An array that carries its format, which is fp32 or fp64.
template <class Void>
struct Tagged {
  Tagged(Void* address, Format of) : data(address), format(of) {}
  template <class T>
  Tagged(T* address) : Tagged(address, format_of<T>) {}

  Void* data;
  Format format;
};
using Input = Tagged<const void>;
using Output = Tagged<void>;

constexpr Size entry_bytes(Format work) { return work == Format::fp32 ? sizeof(Scalar) / 2 : sizeof(Scalar); }

/// This rank's part of the vectors of an iteration, which come from Runtime::allocate() and so are aligned.
struct Extent {
  Size size = 0;
  Format format = Format::fp64;
  /// Replaces sums in back-end memory by their totals over the ranks. Empty on one rank, where a kernel never waits.
  std::function<void(Scalar* sums, int count)> sum_over_ranks;
};

/// What one pass over a vector finds. A NaN shows in `squares` alone.
struct Survey {
  Real squares;
  Real least;  ///< by signed_abs()
  Real greatest;
  bool is_real = true;
};

enum class Function {
  one,
  noise,  ///< with parts between -1 and 1, and fixed by the entry's place
  reciprocal,
  reciprocal_or_zero,  ///< 0 for 0
  bounded_reciprocal,  ///< 1 / |x|, with |x| clamped to the normal numbers
  magnitude,
  exceeds_one,  ///< 1 if |x| > 1, and otherwise 0
  root_of_magnitude,
  signed_root,  ///< x / |x|^1/2
  conjugate,
};

/// factor x, where a null x is zero.
struct Term {
  Real factor = 0;
  const void* x = nullptr;
};

class VectorKernels {
 public:
  virtual ~VectorKernels() = default;

  /// y = addend + factor scale x, entry by entry in FP64. `scale` and `addend` may be null, and y may be x or addend.
  virtual void combine(Size size, const Scalar* addend, Real factor, const Scalar* scale, Input x, Output y) = 0;
  /// y = factor f(x), entry by entry. y may be x, and x is null if f ignores it.
  virtual void map(Size size, Real factor, Function f, const Scalar* x, Output y) = 0;
  /// y_i = x[indices_i].
  virtual void gather(Size count, const std::int32_t* indices, Input x, void* y) = 0;
  /// Of factor scale x, where `scale` may be null. Waits for the result.
  virtual Survey survey(Size size, Real factor, const Scalar* scale, const Scalar* x) = 0;
  /// Hashes of the bits and their order, which tell whether an array has changed. They wait for the result.
  virtual std::uint64_t fingerprint(Size size, const std::int32_t* x) = 0;
  virtual std::uint64_t fingerprint(Size size, const Scalar* x) = 0;
  /// *result = x^H y or x^T y over all ranks, summed a few products at a time in their format, and then in FP64.
  virtual void dot(const Extent& extent, const void* x, const void* y, Scalar* result, bool conjugates = true) = 0;

  void scale(Size size, Real factor, Input x, Output y) { combine(size, nullptr, factor, nullptr, x, y); }
};

}  // namespace mxp
