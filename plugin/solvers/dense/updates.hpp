// The matrix products of a factorization: which format each runs in, and a tally of what ran.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/backend.hpp"
#include "api/dense.hpp"

namespace mxp::dense {

struct UpdatePolicy {
  Format format = Format::fp32;  ///< of the Schur complement updates
  Scaling scaling = Scaling::automatic;
  bool is_forced = false;               ///< otherwise updates too small to gain from the format run in a wider one
  Format solve_format = Format::fp32;   ///< of large products inside triangular solves
  Format skinny_format = Format::fp32;  ///< of products that do not repay a conversion pass, unless they are tiny
};

/// The update flops that ran on one path.
struct UpdateShare {
  ProductPath path;
  double flops = 0;
};

/// Such as "98.1% in fp16 (cuBLASLt, uniform scales, Tensor Cores), 1.9% in fp32 (cuBLASLt)".
std::string describe(std::vector<UpdateShare> shares);

/// All operations are c -= a b, for a row-major c.
template <class T>
class Updates {
 public:
  using Operand = MatrixView<const T>;

  Updates(Backend& backend, const UpdatePolicy& policy);

  /// Allocates at once what the updates of a matrix of this order need.
  void reserve(Size order, Size outer_width);

  /// For multipliers a, which partial pivoting has bounded.
  void eliminate(Operand a, Operand b, MatrixView<T> c);
  /// The same on a side lane, after the work queued so far and beside what follows, up to rejoin().
  void eliminate_aside(const SideLane& lane, Operand a, Operand b, MatrixView<T> c);
  void rejoin();
  /// For rows u of the Cholesky factor of a matrix whose diagonal is under 4: a is the transpose of u's first columns,
  /// and b is u. What lies below c's diagonal may be left out.
  void eliminate_symmetric(Operand u, MatrixView<T> c);
  /// Inside a triangular solve. It is not tallied.
  void substitute(Operand a, Operand b, MatrixView<T> c);

  const std::vector<UpdateShare>& shares() const { return shares_; }

 private:
  ProductRequest request_for(Size m, Size n, Size k, float bound_a, float bound_b) const;
  static ProductPath subtract(Multiplier& multiplier, const ProductRequest& request, Operand a, Operand b,
                              MatrixView<T> c);
  void tally(const ProductPath& path, Size m, Size n, Size k);

  Backend& backend_;
  UpdatePolicy policy_;
  std::unique_ptr<Multiplier> multiplier_;
  Stream side_stream_;
  std::unique_ptr<Multiplier> side_multiplier_;
  std::vector<UpdateShare> shares_;
};

}  // namespace mxp::dense
