// The triangular factors of an equilibrated matrix, in FP32 or FP64.
#pragma once

#include <memory>
#include <vector>

#include "parallel/row_layout.hpp"
#include "solvers/direct/distributed/shape.hpp"
#include "solvers/report.hpp"

namespace mxp::dense {

/// factor() and solve() are collective, and take this rank's rows.
class Factors {
 public:
  virtual ~Factors() = default;

  /// Where a survey may write an early copy, which destroys the factors. Empty if there is no such place.
  virtual MatrixView<Scalar32> room_for_early_copy() = 0;
  /// False if it broke down.
  virtual bool factor(MatrixView<const Scalar> a, const MatrixSurvey& survey, const FactorPlan& plan) = 0;
  /// x = A^-1 b or A^-T b, as far as the factors allow, for column-major blocks. x may be b.
  virtual void solve(MatrixView<const Scalar> b, MatrixView<Scalar> x, bool transposed) = 0;

  /// Of the powers of two by which all of A's rows and columns were scaled.
  virtual std::vector<std::int32_t> exponents(bool of_rows) const = 0;
  virtual Report describe() const = 0;
};

/// Allocates the factors of a matrix whose order is positive. Collective.
std::unique_ptr<Factors> make_factors(RowLayout& layout, const GridPlan& grid, bool in_fp64);

}  // namespace mxp::dense
