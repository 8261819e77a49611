// The diagonal scalings of algebraic multigrid, for a matrix that may have zeros on its diagonal.
#pragma once

#include "parallel/network.hpp"
#include "solvers/multigrid/cycle/hierarchy.hpp"

namespace mxp::multigrid {

/// D^-1 for each of its three uses. They differ only in rows with a zero diagonal entry, which are taken to be
/// constraints C of a saddle-point matrix [A C'; C 0]. Their multipliers join no aggregate, and the smoother divides
/// by an estimate of the Schur complement -C A^-1 C', as Uzawa's method does.
class InverseDiagonal {
 public:
  struct Request {
    bool is_finest;
    bool sums_rows;         ///< D is that of l1-Jacobi
    bool must_be_definite;  ///< the Schur complement's sign is reversed, which slows GMRES but allows MINRES
    const Scalar* units;    ///< as in Coarsened
  };

  /// Nothing if an entry of the matrix is not finite. Collective.
  static std::optional<InverseDiagonal> of(const Level& level, const Request& request);

  /// On any rank.
  bool has_constraints() const { return has_constraints_; }
  /// The rows of this rank's constraints that have too many entries for a penalty.
  const std::vector<Size>& long_constraints() const { return long_constraints_; }

  const Scalar* for_smoother() const { return smoother_.data(); }
  /// It is 0 in the constraints' rows.
  const Scalar* for_aggregation() const { return (has_constraints_ ? aggregation_ : smoother_).data(); }
  /// It gives P rows for the multipliers, by which R A P gains a penalty on the violation of the constraints.
  const Scalar* for_prolongator() const { return (has_constraints_ ? prolongator_ : smoother_).data(); }

 private:
  void fill_constraint_rows(const Level& level, std::vector<Scalar> inverse, bool must_be_definite);

  bool has_constraints_ = false;
  std::vector<Size> long_constraints_;
  Buffer<Scalar> smoother_, aggregation_, prolongator_;
};

/// For a constraint on many unknowns, such as on their mean, C D^-1 C' may be orders of magnitude below C A^-1 C'.
/// This replaces it by C M C' in the finest level's scales, where M is the finished cycle. Collective.
void rescale_long_constraints(Hierarchy& hierarchy, const std::vector<Size>& rows, Network& network);

}  // namespace mxp::multigrid
