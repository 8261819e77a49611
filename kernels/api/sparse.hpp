// Compressed sparse matrices and their products. Every pointer is to back-end memory.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "api/device.hpp"
#include "api/kernel_family.hpp"
#include "api/vectors.hpp"
#include "formats/format.hpp"
#include "formats/scalar.hpp"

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
  const Scalar* values = nullptr;
  const Scalar* row_scale = nullptr;
  const Scalar* column_scale = nullptr;
};

/// y = addend + sign factor A x + the terms, and *dot = weights^H (A x). Vectors are in the work format, and x does not
/// overlap y. A null y asks for the dot product alone.
struct SparseProduct {
  const void* x = nullptr;
  void* y = nullptr;
  const void* addend = nullptr;  ///< null for zero; may be y, and then empty rows cost almost nothing
  bool subtract = false;
  const void* weights = nullptr;  ///< not y
  Scalar* dot = nullptr;          ///< null for none; summed in FP64, in the same order on every run
  const int* skip = nullptr;      ///< if given and nonzero when the kernel runs, y is left alone and *dot is undefined
  Real factor = 1;
  std::array<Term, 3> terms{};     ///< each may be x or y
  bool conjugates_weights = true;  ///< otherwise *dot = weights^T (A x)
  Scalar* squares = nullptr;       ///< |A x|^2, beside a dot product; only where SparseMatrix::sums_squares()
};

/// The value of -mxp_spmv_fetch.
constexpr const char* name_of(Fetch fetch) {
  switch (fetch) {
    case Fetch::automatic: break;
    case Fetch::plain: return "plain";
    case Fetch::readonly: return "readonly";
    case Fetch::texture: return "texture";
  }
  return "auto";
}

struct SparseKernelChoice {
  KernelFamily family = KernelFamily::portable;
  Fetch fetch = Fetch::plain;          ///< automatic until the first product has timed the paths
  const char* fetch_reason = nullptr;  ///< null if the kernel has only one path
  bool is_fetch_timed = false;
};

/// How the column indices are stored. In the sliced layout, the first five are fractions of the slices, and the first
/// three sum to 1.
struct IndexSummary {
  double in_table = 0;
  double in_16_bits = 0;
  double in_32_bits = 0;
  double shared_in_blocks = 0;
  double sorted = 0;
  double padding = 0;  ///< relative to the entries
  int long_rows = 0;
  int diagonals = 0;       ///< 0 unless the matrix is stored by diagonals
  int diagonals_read = 0;  ///< the others are constant, or mirror images of these
  int column_blocks = 1;   ///< the other fields are of the first
  bool is_reordered = false;
};

struct SparseSummary {
  Format storage;
  Format work;
  IndexSummary indices;
  SparseKernelChoice kernel;
  bool has_value_table = false;
};

/// Values in one format, on a shared pattern.
class SparseMatrix {
 public:
  virtual ~SparseMatrix() = default;

  /// Converts the values. `pattern` is what the plan was made from, though perhaps at another address. A
  /// Recording of earlier products is then void.
  virtual void refresh(const CsrPattern& pattern, const CsrValues& values) = 0;
  /// Can be recorded, once it has run with the same x.
  virtual void multiply(const SparseProduct& product) = 0;
  virtual bool sums_squares() const { return false; }
  /// y = addend + |A| |x|, for a matrix whose storage and work are FP64.
  virtual void multiply_magnitudes(const Scalar* x, const Scalar* addend, Scalar* y) = 0;

  /// What one product must move, vectors included.
  virtual Size bytes_moved() const = 0;
  virtual SparseSummary summary() const = 0;
  /// The summary with the guard's reason: one line of a view.
  virtual std::string describe() const = 0;
};

/// The layout and compressed indices of one pattern. It keeps no pointer to the CSR arrays.
class SparsePlan {
 public:
  virtual ~SparsePlan() = default;
  /// A matrix that waits for its first refresh(), and keeps the plan alive. `work` is fp32 or fp64.
  virtual std::unique_ptr<SparseMatrix> make_matrix(Format storage, Format work) = 0;
};

struct BlockCsr;

class SparseKernels {
 public:
  virtual ~SparseKernels() = default;
  virtual std::shared_ptr<SparsePlan> plan(const CsrPattern& pattern) = 0;
  /// Writes the scalar rows of a matrix of blocks.
  virtual void expand(const BlockCsr& blocks, std::int32_t* row_offsets, std::int32_t* column_indices,
                      Scalar* values) = 0;
};

}  // namespace mxp
