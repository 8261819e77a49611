// What lets a test be written once for real and for complex scalars.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <ostream>
#include <random>

#include "formats/bits.hpp"
#include "formats/scalar.hpp"

namespace mxp {

template <class Part>
std::ostream& operator<<(std::ostream& stream, const Complex<Part>& z) {
  return stream << '(' << z.re << ", " << z.im << ')';
}

namespace test {

/// For reference results.
using LongScalar = ScalarOf<long double>;

/// exp(i angle), or 1 if the scalars are real.
inline Scalar phase(double angle) {
  return has_complex_scalars ? from_parts<Scalar>(std::cos(angle), std::sin(angle)) : 1;
}

/// Each part is drawn from the distribution.
template <class Distribution, class Generator>
Scalar draw(Distribution&& distribution, Generator& generator) {
  const double real = distribution(generator);
  return from_parts<Scalar>(real, has_complex_scalars ? distribution(generator) : 0);
}

#define MXP_EXPECT_CLOSE(found, wanted, tolerance) \
  EXPECT_LE(::mxp::abs((found) - (wanted)), tolerance) << (found) << " in place of " << (wanted) << ' '

#define MXP_SKIP_IF_REAL() \
  if (!::mxp::has_complex_scalars) GTEST_SKIP() << "the scalars are real"

}  // namespace test
}  // namespace mxp
