// A Chebyshev polynomial in D^-1 A, times D^-1, where D is A's diagonal.
#pragma once

#include "solvers/sparse/distributed_matrix.hpp"

namespace mxp {

struct ChebyshevOptions {
  /// Of the residual polynomial, which is one more than the products in an application. An odd one stays positive
  /// definite even if the largest eigenvalue was underestimated.
  int degree = 3;
  double range = 30;  ///< the largest eigenvalue that it damps, over the smallest
};

/// The matrix is stored as R A C, with R C = D^-1 and |R| = C, so that rounding keeps its symmetry. apply() computes in
/// FP64, and is therefore a fixed linear operator.
class Chebyshev final : public Preconditioner {
 public:
  /// Only allocates. `also_rounds` adds the second copy of the values that apply_rounded() needs.
  Chebyshev(const VectorSpace& space, const DistributedCsr& csr, std::shared_ptr<Halo> halo, Format storage,
            bool also_rounds, const ChebyshevOptions& options);

  /// `inverse_diagonal` is finite and has no zero. The eigenvalue is estimated unless it is given. Collective.
  void set_up(const DistributedCsr& csr, const double* inverse_diagonal, std::optional<double> largest_eigenvalue);

  void apply(const double* r, double* z) override { evaluate(wide_, r, 1, z); }
  bool apply_rounded(const float* r, double factor, float* z) override;
  bool is_recordable() const override { return wide_.matrix.is_recordable(); }

  double largest_eigenvalue() const { return largest_; }
  std::string describe() const { return (narrow_ ? *narrow_ : wide_).matrix.describe(); }

 private:
  /// The matrix and vectors for one work format.
  struct Work {
    Work(const VectorSpace& space, const DistributedPlan& plan, Format storage, Format format);

    Extent extent;
    DistributedMatrix matrix;
    Buffer<std::byte> r, w, z, last_z;
  };

  double estimate_largest_eigenvalue();
  void evaluate(Work& work, Input r, double factor, Output z);

  VectorSpace space_;
  ChebyshevOptions options_;
  DistributedPlan plan_;
  Buffer<double> rows_, columns_;
  double largest_scale_ = 1;
  Work wide_;
  std::optional<Work> narrow_;
  double largest_ = 0;
};

}  // namespace mxp
