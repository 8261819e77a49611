// A scaled copy of a sparse matrix in low precision, for the inner solves.
#pragma once

#include "solvers/operators/distributed_matrix.hpp"

namespace mxp {

/// How a rounded copy is scaled.
struct Rounding {
  enum class Fold {
    nothing,    ///< a power of two brings the largest entry near 1
    left,       ///< D A
    right,      ///< A D
    both_sides  ///< |D|^1/2 A |D|^1/2
  };

  Format storage = Format::fp32;
  Format work = Format::fp32;
  Fold fold = Fold::nothing;

  bool operator==(const Rounding&) const = default;
};

/// Its operations are collective.
class RoundedMatrix {
 public:
  /// Waits for its first refresh().
  RoundedMatrix(const VectorSpace& space, const DistributedPlan& plan, const Rounding& rounding)
      : space_(space), rounding_(rounding), matrix_(plan, rounding.storage, rounding.work) {}

  /// `diagonal` is D, and must outlive the copy's use.
  void refresh(const DistributedCsr& csr, const Scalar* diagonal);

  DistributedMatrix& matrix() { return matrix_; }
  const Rounding& rounding() const { return rounding_; }
  const WorkScaling& scaling() const { return scaling_; }

 private:
  double unit_for(const DistributedCsr& csr) const;

  VectorSpace space_;
  Rounding rounding_;
  DistributedMatrix matrix_;
  WorkScaling scaling_;
  Buffer<Scalar> scale_;
};

}  // namespace mxp
