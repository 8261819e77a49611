// Runs a sparse product on a back end, and compares it with a plain loop and a bound derived from the formats.
#pragma once

#include <gtest/gtest.h>

#include <span>

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "api/sparse.hpp"
#include "sparse/samples.hpp"
#include "support/scalars.hpp"

namespace mxp::test {

struct Formats {
  Format storage;
  Format work;
};

/// A vector in back-end memory, in fp32 or fp64. It starts one element past an aligned address.
class WorkVector {
 public:
  WorkVector(Runtime& runtime, Format format, const std::vector<Scalar>& entries);

  void* data() const { return bytes_.data() + element_; }
  std::vector<Scalar> to_host() const;

 private:
  int element_;
  Buffer<char> bytes_;
};

/// A sample in back-end memory, as compressed rows and converted.
class Converted {
 public:
  Converted(Backend& backend, const Sample& sample, Formats formats);

  /// Converts other values, with scales if they are not empty.
  void refresh(const std::vector<Scalar>& values, const std::vector<Scalar>& row_scale = {},
               const std::vector<Scalar>& column_scale = {});
  WorkVector vector(const std::vector<Scalar>& entries) const { return {runtime_, formats_.work, entries}; }
  /// A x, into a vector that starts as NaN.
  std::vector<Scalar> times(const std::vector<Scalar>& x) const;

  SparseMatrix* operator->() const { return matrix_.get(); }

 private:
  Runtime& runtime_;
  Formats formats_;
  Buffer<std::int32_t> offsets_, columns_;
  CsrPattern pattern_;
  std::unique_ptr<SparseMatrix> matrix_;
};

/// Whether y is addend + sign A x, within what the formats allow in each row. An empty addend is zero.
::testing::AssertionResult is_product(const std::vector<Scalar>& y, const Sample& a, const std::vector<Scalar>& x,
                                      Formats formats, const std::vector<Scalar>& addend = {}, double sign = 1);

/// Checks all else that a product can bring, for a square matrix in FP64.
void expect_terms_dot_and_magnitudes(const Converted& matrix, const Sample& a, Runtime& runtime);

}  // namespace mxp::test
