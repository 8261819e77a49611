// The matrix products of a factorization: which format each runs in, and a tally of what ran.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/backend.hpp"
#include "api/dense.hpp"
#include "solvers/report.hpp"

namespace mxp::dense {

struct UpdatePolicy {
  Format format = Format::fp32;  ///< of the Schur complement updates
  Scaling scaling = Scaling::automatic;
  bool is_forced = false;               ///< otherwise updates too small to gain from the format run in a wider one
  Format solve_format = Format::fp32;   ///< of large products inside triangular solves
  Format skinny_format = Format::fp32;  ///< of products that do not repay a conversion pass, unless they are tiny
  /// An update may run in FP16 or in E4M3, down to this format, if it is so small beside an earlier one that its
  /// rounding errors are no larger.
  Format narrowest_format = Format::fp32;
};

/// Upper bounds on the magnitudes of a product's operands; 0 for none.
struct Bounds {
  float left = 0;
  float right = 0;
  double norm_product = 0;  ///< of their Frobenius norms. If it is given, the bounds are the measured maxima
};

/// Partial pivoting bounds the multipliers, and a diagonal under 4 the entries of a Cholesky factor.
inline constexpr Bounds bounds_of_lu{has_complex_scalars ? 1.42F : 1.001F, 0}, bounds_of_cholesky{2, 2};

/// The update flops that ran on one path.
struct UpdateShare {
  ProductPath path;
  double flops = 0;
};

/// One line, such as "98.1% in fp16 (cuBLASLt, uniform scales, Tensor Cores), 1.9% in fp32 (cuBLASLt)".
Report describe(std::vector<UpdateShare> shares);

/// All operations are c -= a b, for a row-major c.
template <class T>
class Updates {
 public:
  using Operand = MatrixView<const T>;

  Updates(Backend& backend, const UpdatePolicy& policy);

  /// Allocates at once what the updates of a matrix of this order need.
  void reserve(Size order, Size outer_width);

  void eliminate(Operand a, Operand b, MatrixView<T> c, Bounds bounds = bounds_of_lu, bool conjugates_a = false);
  /// For rows u of a Cholesky factor: a is the conjugate transpose of u's first columns, and b is u. What lies below
  /// c's diagonal may be left out.
  void eliminate_symmetric(Operand u, MatrixView<T> c, Bounds bounds = bounds_of_cholesky);
  /// Inside a triangular solve. Its flops are not counted.
  void substitute(Operand a, Operand b, MatrixView<T> c, Bounds bounds = {});

  /// Lets a side stream go on from the work queued so far, beside what follows, up to rejoin().
  void fork(const SideStream& side);
  /// eliminate() on that stream.
  void eliminate_aside(Operand a, Operand b, MatrixView<T> c, Bounds bounds = bounds_of_lu);
  void rejoin();
  /// The time that a large update takes for a multiplication, relative to a real one in FP16.
  double cost_of_multiplication(const Bounds& bounds) const;
  const UpdatePolicy& policy() const { return policy_; }

  /// How to round operands ahead of their products. Empty if that would not make them smaller, as it would not the
  /// real form of a complex one.
  std::optional<ProductRequest> packing(Bounds bounds) const;
  void eliminate(const PackedView& a, const PackedView& b, MatrixView<T> c);
  Multiplier& multiplier() const { return *multiplier_; }

  int count_aside() const { return count_aside_; }
  const std::vector<UpdateShare>& shares() const { return shares_; }

 private:
  void eliminate(Multiplier& multiplier, Operand a, Operand b, MatrixView<T> c, Bounds bounds, bool conjugates_a);
  Format format_for(const Bounds& bounds) const;
  ProductRequest request_for(Size m, Size n, Size k, Bounds bounds) const;
  ProductRequest completed(ProductRequest request, Bounds bounds) const;
  static ProductPath subtract(Multiplier& multiplier, ProductRequest request, Operand a, Operand b, MatrixView<T> c);
  void tally(const ProductPath& path, Size m, Size n, Size k);

  Backend& backend_;
  UpdatePolicy policy_;
  std::unique_ptr<Multiplier> multiplier_;
  std::optional<Stream> side_stream_;  ///< until it has rejoined
  std::unique_ptr<Multiplier> side_multiplier_;
  int count_aside_ = 0;
  double largest_norm_product_ = 0;
  std::vector<UpdateShare> shares_;
};

}  // namespace mxp::dense
