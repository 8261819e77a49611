// The numerical factorization and the triangular solves, in FP32 or FP64.
#pragma once

#include <memory>

#include "solvers/direct/dense/updates.hpp"
#include "solvers/direct/sparse/assembly_tree.hpp"
#include "solvers/direct/sparse/scaled_matrix.hpp"
#include "solvers/direct/sparse/schedule.hpp"

namespace mxp::multifrontal {

/// All that factors of one pattern share.
struct Structure {
  AssemblyTree tree;
  /// The tree's arrays, in back-end memory. The first factors that fit bring them there.
  Buffer<std::int32_t> positions, in_parent, row_positions, column_positions;
};

/// How factors would be laid out, and what they would take.
struct FactorLayout {
  /// Takes smaller batches than it prefers if their workspace would not fit in the bytes that are available.
  FactorLayout(const Device& device, const Structure& structure, int with_sides, Format in_precision, Size available);

  Format precision;
  int sides;
  Strips strips;
  Schedule schedule;
  Size bytes = 0;
};

class Factors {
 public:
  virtual ~Factors() = default;

  /// The method has the layout's sides. `updates` gives the format of the large products. Large replacements of small
  /// pivots cause no growth, but each costs GMRES an iteration.
  virtual PivotReport factor(FrontMethod method, const dense::UpdatePolicy& updates, bool has_large_replacements) = 0;
  /// x = A^-1 b or A^-T b, as far as the factors allow. x may be b.
  virtual void solve(const Scalar* b, Scalar* x, bool transposed) = 0;

  virtual const FactorLayout& layout() const = 0;
  virtual Report describe() const = 0;
};

/// The matrix and the structure outlive them.
std::unique_ptr<Factors> make_factors(ScaledMatrix& matrix, Structure& structure, FactorLayout layout);

}  // namespace mxp::multifrontal
