// Compressed sparse matrices and their products. Every pointer is to back-end memory.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "api/device.hpp"
#include "api/vectors.hpp"
#include "formats/format.hpp"

namespace mxp {

/// Compressed sparse rows, with each row's columns ascending.
struct CsrPattern {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  Size entries = 0;
  const std::int32_t* row_offsets = nullptr;
  const std::int32_t* column_indices = nullptr;
};

/// The matrix diag(row_scale) A diag(column_scale). A null scale is the identity. Equal scales keep symmetry exactly.
struct CsrValues {
  const double* values = nullptr;
  const double* row_scale = nullptr;
  const double* column_scale = nullptr;
};

/// y = addend + sign factor A x + the terms, and *dot = weights . (A x). Vectors are in the work format, and x does not
/// overlap y. A null y asks for the dot product alone.
struct SparseProduct {
  const void* x = nullptr;
  void* y = nullptr;
  const void* addend = nullptr;  ///< null for zero; may be y, and then empty rows cost almost nothing
  bool subtract = false;
  const void* weights = nullptr;
  double* dot = nullptr;      ///< null for none; summed in FP64, in the same order on every run
  const int* skip = nullptr;  ///< if given and nonzero when the kernel runs, y is left alone and *dot is undefined
  double factor = 1;
  std::array<Term, 3> terms{};  ///< each may be x or y
};

/// Values in one format, on a shared pattern.
class SparseMatrix {
 public:
  virtual ~SparseMatrix() = default;

  /// Converts the values. `pattern` is what the plan was made from, though perhaps at another address.
  virtual void refresh(const CsrPattern& pattern, const CsrValues& values) = 0;
  /// Can be recorded, once it has run with the same x.
  virtual void multiply(const SparseProduct& product) = 0;
  /// y = addend + |A| |x|, for a matrix whose storage and work are FP64.
  virtual void multiply_magnitudes(const double* x, const double* addend, double* y) = 0;

  /// What one product must move, vectors included.
  virtual Size bytes_moved() const = 0;
  /// The formats, the index compression, the kernel and the fetch path, with the guard's reason: one line of a view.
  virtual std::string describe() const = 0;
};

/// The layout and compressed indices of one pattern. It keeps no pointer to the CSR arrays.
class SparsePlan {
 public:
  virtual ~SparsePlan() = default;
  /// A matrix that waits for its first refresh(), and keeps the plan alive. `work` is fp32 or fp64.
  virtual std::unique_ptr<SparseMatrix> make_matrix(Format storage, Format work) = 0;
};

class SparseKernels {
 public:
  virtual ~SparseKernels() = default;
  virtual std::shared_ptr<SparsePlan> plan(const CsrPattern& pattern) = 0;
};

}  // namespace mxp
