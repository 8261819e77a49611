// The types of the user's numbers, and the formats of the types that kernels compute in.
#pragma once

#include <type_traits>

#include "formats/complex.hpp"
#include "formats/format.hpp"

namespace mxp {

/// As PETSc's are. The build defines MXP_COMPLEX as 0 or 1.
inline constexpr bool has_complex_scalars = MXP_COMPLEX;

/// The scalar whose parts have this type.
template <class Part>
using ScalarOf = std::conditional_t<has_complex_scalars, Complex<Part>, Part>;

/// A norm, a tolerance or a coordinate, like PetscReal.
using Real = double;
/// An entry of a matrix or a vector, or an inner product, like PetscScalar. As in a Vec, weights and magnitudes that
/// are stored as a vector have this type too.
using Scalar = ScalarOf<double>;
/// The same in FP32.
using Scalar32 = ScalarOf<float>;

inline constexpr int scalar_parts = parts_of<Scalar>;
/// The real flops that one of a real algorithm becomes.
inline constexpr int flops_per_operation = scalar_parts * scalar_parts;

/// Defined for each type by name, because the size does not tell: a complex float is as large as a double.
template <class T>
struct FormatTag;
template <>
struct FormatTag<float> {
  static constexpr Format format = Format::fp32;
};
template <>
struct FormatTag<double> {
  static constexpr Format format = Format::fp64;
};
template <class T>
struct FormatTag<const T> : FormatTag<T> {};

template <class Part>
struct FormatTag<Complex<Part>> : FormatTag<Part> {};

template <class T>
inline constexpr Format format_of = FormatTag<T>::format;
template <class T>
inline constexpr bool is_fp32 = format_of<T> == Format::fp32;

}  // namespace mxp
